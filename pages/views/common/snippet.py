"""The lines behind “Show the code”."""

import re
from textwrap import dedent, fill

import nngp_core
from nngp_core import Network
from pages.model.setting_types import Coordinates

_IMPORT_PATTERN = re.compile(r"(from \S+ )?import ")
_LIBRARY_IMPORTS = {"plt": "import matplotlib.pyplot as plt", "np": "import numpy as np"}


def build_snippet(network: Network | None, *parts: str) -> str:
    """Join `parts`, after their imports and the definition of `network` as `net`.

    `np`, `plt` and the names of `nngp_core` are imported when used. A part imports anything else
    itself, on one line, which moves to the top. The last part draws the figure with `plt`.
    """
    lines = [f"net = {network!r}"] if network else []
    lines += [line for part in parts for line in dedent(part).strip("\n").rstrip().splitlines()]
    body = "\n".join(line for line in lines if not _IMPORT_PATTERN.match(line))
    used = set(re.findall(r"(?<![\w.])(\w+)(?=[(.])", body))
    imports = set(filter(_IMPORT_PATTERN.match, lines))
    if names := sorted(used.intersection(nngp_core.__all__)):
        imports.add(f"from nngp_core import {', '.join(names)}")
    if "PiecewiseLinear" in used:
        imports.add("from nngp_core.activations import PiecewiseLinear")
    libraries = [line for name, line in _LIBRARY_IMPORTS.items() if name in used]
    return "\n".join([*libraries, *sorted(imports), "", body, "plt.show()"])


def format_points_code(points: Coordinates) -> str:
    """Return a statement that defines the arrays `x` and `y`."""
    rows = fill(str([list(point) for point in points]), 80, subsequent_indent="    ")
    return f"x, y = np.reshape({rows}, (-1, 2)).T"
