"""Buttons that several pages use."""

from pages.model.settings import SEED, WIDTH
from pages.model.state import State
from pages.model.view import Button


def build_redraw_button(state: State, label: str = "Draw again") -> Button:
    return Button(label, {SEED.name: str((state[SEED] + 1) % (SEED.maximum + 1))})


def build_width_button(state: State) -> Button:
    """Build a button that goes to a wide network, or from one back to a narrow network."""
    if state[WIDTH] < 1000:
        return Button("Widen to 1,000", {WIDTH.name: "1000"})
    return Button("Narrow to 2", {WIDTH.name: "2"})
