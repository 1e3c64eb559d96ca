"""Run the programs that an export needs: npm, pip and Node.js."""

import shutil
import subprocess
import sys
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
    with subprocess.Popen(
        [sys.executable, "-P", Path(__file__).with_name("supervisor.py"), *command],
        cwd=directory,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as process:
        output = "".join(process.stdout or ()).strip()  # `communicate` would close stdin
    if process.returncode:
        raise InputError(f"{failure_message}\n\n{output[-QUOTED_CHARACTER_COUNT:]}")
