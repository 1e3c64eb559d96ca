"""The MMD² table of Matthews et al. (2018), recomputed."""

import numpy as np

from nngp_core.experiments.convergence import MATTHEWS_MMD, matthews_table
from pages.model import colors
from pages.model.figure import Axis, Figure
from pages.model.formatting import format_fixed
from pages.model.marks import Mark, Points
from pages.model.settings import SEED
from pages.model.state import State
from pages.model.view import Heading, TextTable, View
from pages.views.common.axes import build_log_axis
from pages.views.common.buttons import build_redraw_button
from pages.views.common.snippet import build_snippet
from pages.views.width.metrics import DEPTH_DASHES, MMD, MMD_DEFINITION, build_estimates

WIDTHS = (5, 10, 50)
INPUT_SET_COUNT, DRAW_COUNT = 10, 2000
UNIT = 1e-5  # their last decimal


def build_matthews_view(state: State) -> View:
    seed = state[SEED]
    values = state.jobs.stream(matthews_table, INPUT_SET_COUNT, DRAW_COUNT, seed, cost=6.0)
    reported = np.array(list(MATTHEWS_MMD.values()))
    low, high = values.min(axis=0), values.max(axis=0)
    is_inside = (low <= reported + UNIT / 2) & (reported - UNIT / 2 <= high)
    is_running = len(values) < INPUT_SET_COUNT  # the range is still growing
    marks: list[Mark] = []
    for index, dash in enumerate(DEPTH_DASHES):
        repeats = values[:, index :: len(DEPTH_DASHES)].T
        marks += build_estimates(f"depth {index + 1}", WIDTHS, repeats, colors.FINITE, dash)
    marks.append(Points("theirs", np.repeat(WIDTHS, 3), reported, colors.DATA, symbol="diamond"))
    rows = [
        [
            f"{width} × {depth}",
            _format_units(reported[index])
            + ("" if is_running or is_inside[index] else " (outside)"),
            _format_units(values[:, index].mean()),
            f"{_format_units(low[index])} to {_format_units(high[index])}",
        ]
        for index, (width, depth) in enumerate(MATTHEWS_MMD)
    ]
    answer = (
        f"Still computing: {len(values)} of {INPUT_SET_COUNT} sets of random inputs are done."
        if is_running
        else f"**{is_inside.sum()} of the 9** distances that Matthews et al. (2018) report lie "
        f"within our range over {INPUT_SET_COUNT} sets of random inputs."
    )
    figure = Figure(
        MMD.name,
        MMD.title,
        marks,
        build_log_axis("width", WIDTHS),
        Axis("", (1e-6, 0.1), scale="log"),
        description=f"MMD² against width, at depths 1 to 3. {answer.replace('*', '')}",
    )
    return View(
        [figure],
        answer=answer,
        caption=(
            f"{MMD_DEFINITION} It falls with width and rises with depth. This is their network "
            f"(ReLU, σ_w² = 1.6, σ_b² = 0.2), drawn {DRAW_COUNT:,} times at ten random inputs. The "
            "inputs matter, so we repeat it with new ones. An estimate near 0 can be negative."
        ),
        buttons=[build_redraw_button(state)],
        panel=[
            Heading("MMD² × 100,000"),
            TextTable(["Width × depth", "Theirs", "Ours", "Our range"], rows),
        ],
        panel_width=1.15,
        code=build_snippet(
            None,
            f"""
            from nngp_core.experiments import convergence
            *_, table = convergence.matthews_table(seed={seed})
            mmd = table.mean(axis=0)[2::3]  # at depth 3
            plt.loglog({list(WIDTHS)}, mmd, "o-")""",
        ),
    )


def _format_units(value: float) -> str:
    return format_fixed(value / UNIT, 0)
