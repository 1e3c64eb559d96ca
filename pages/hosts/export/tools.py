"""Run the programs that an export needs: npm, pip and Node.js."""

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from nngp_core.errors import InputError

QUOTED_CHARACTER_COUNT = 1000  # of a failed program's output


def find_node_program(name: str) -> str:
    """Return the path of `node` or `npm`."""
    if path := shutil.which(name):
        return path
    raise InputError(
        f"The export needs `{name}`, which is not on the PATH. Install Node.js 26 or newer."
    )


def run_program(command: Sequence[str | Path], directory: Path, failure_message: str) -> None:
    """Run `command` in `directory`. If it fails, raise InputError with the end of its output."""
    result = subprocess.run(
        command,
        cwd=directory,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if result.returncode:
        output = result.stdout.strip()[-QUOTED_CHARACTER_COUNT:]
        raise InputError(f"{failure_message}\n\n{output}")
