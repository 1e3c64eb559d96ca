"""The `nngp` command: one module per subcommand."""

# ruff: noqa: E402
from nngp_core.pages_import import register_pages

register_pages()  # the commands import `pages`

from nngp_core.cli import check_lessons, evaluate, export, fetch, regress, reproduce
from nngp_core.cli.serve import main

main.add_command(check_lessons.check_lessons)
main.add_command(evaluate.evaluate)
main.add_command(export.export)
main.add_command(fetch.fetch)
main.add_command(regress.regress)
main.add_command(reproduce.reproduce)

__all__ = ["main"]
