"""One visitor's session: events in, frames out. It knows no host."""

from pages.session.session import Session

__all__ = ["Session"]
