"""Step 4: two outputs settle on an ellipse, and the table of all ellipses is the kernel."""

from dataclasses import replace

import numpy as np

from nngp_core.arrays import Array, correlation
from nngp_core.finite.gaussianity import estimate_joint_kurtosis
from nngp_core.inference.prior import compute_square_root
from pages.model import colors
from pages.model.figure import Axis, Figure, Handle
from pages.model.formatting import format_count, format_fixed, format_number
from pages.model.marks import Heatmap, Line, Mark, Points, Polygon
from pages.model.settings import PROBE_1, PROBE_2, SEED
from pages.model.state import State
from pages.model.view import View
from pages.views.common.buttons import build_width_button
from pages.views.common.draws import MIN_STATISTIC_COUNT, draw_networks
from pages.views.common.marks import build_ellipses
from pages.views.common.prior_draws import compute_covariance
from pages.views.common.probes import INPUT_AXIS, PROBE_HANDLES, build_probe_marks, get_probes
from pages.views.common.snippet import build_snippet
from pages.views.start import story
from pages.views.start.story import GRID, WIDTH

CURVE_COUNT = 6
PAIR_COUNT = 1024
MAX_JOINT_KURTOSIS = 2.0  # of a cloud that looks Gaussian
TABLE_INPUTS = np.linspace(-2, 2, 7)
CELL_SIZE = float(TABLE_INPUTS[1] - TABLE_INPUTS[0])
TABLE_TICKS = {float(x): format_number(x, 2) for x in TABLE_INPUTS.round(9)}
_ANGLES = np.linspace(0, 2 * np.pi, 29)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def build_ellipses_view(state: State) -> View:
    network, width, seed, probes = state.network, state[WIDTH], state[SEED], get_probes(state)
    covariance = compute_covariance(state, np.append(TABLE_INPUTS, probes))
    pair_covariance = covariance[-2:, -2:]
    y_axis = story.build_output_axis(2 * np.sqrt(covariance.max()), max_overflow=1.6)
    curves = draw_networks(
        state, network, GRID, width=width, seed=seed, count=CURVE_COUNT, budget=0.01
    )
    pairs = draw_networks(
        state, network, probes, width=width, seed=seed, count=PAIR_COUNT, budget=0.004
    )
    probe_values = np.reshape([np.interp(probes, GRID, curve) for curve in curves[:1]], (-1, 2))
    rho = format_fixed(correlation(pair_covariance)[0, 1])
    has_correlation = pair_covariance.diagonal().all()
    functions = Figure(
        "functions",
        "Read two inputs",
        [
            *build_probe_marks(state, y_axis),
            Line("networks", GRID, curves[1:], colors.FINITE, width=1.2, opacity=0.7),
            Line("one of them", GRID, curves[:1], colors.ACCENT),
            Points(
                "its values",
                probes,
                probe_values,
                colors.ACCENT,
                size=11,
                outline=True,
                legend=False,
            ),
        ],
        INPUT_AXIS,
        y_axis,
        description=f"{format_count(len(curves), 'random function')}, read at x₁ and x₂.",
        handles=PROBE_HANDLES,
        width=0.76,
        aspect=0.64,
    )
    cloud = Figure(
        "cloud",
        "Each network is one dot",
        [
            Points(
                format_count(len(pairs), "network"),
                pairs[:, 0],
                pairs[:, 1],
                colors.FINITE,
                size=3.5,
                opacity=0.5,
            ),
            build_ellipses("Gaussian, 1 and 2 sd", pair_covariance),
            Points(
                "one of them",
                probe_values[:, 0],
                probe_values[:, 1],
                colors.ACCENT,
                size=11,
                outline=True,
                legend=False,
            ),
        ],
        replace(y_axis, title="f(x₁)"),
        replace(y_axis, title="f(x₂)"),
        description=(
            f"The pairs of outputs of {format_count(len(pairs), 'network')} of width {width:,}, "
            "and the Gaussian’s ellipses at one and two standard deviations."
        ),
        aspect=1.0,
    )
    return View(
        [functions, cloud, _build_table_figure(covariance, probes)],
        answer=(
            "One network’s outputs at two inputs make one dot. "
            f"{_describe_scatter(pairs, pair_covariance)} A random function that is Gaussian at "
            "any set of inputs is a **Gaussian process**."
        ),
        caption=(
            "The **kernel** is a table with one number, shown as a colour, for each pair of "
            "inputs: their outputs’ covariance, or how much they rise and fall together. Its "
            "diagonal holds each output’s variance, which sizes the ellipse, and the pair’s cell "
            "tilts it. It is computed from σ_w, σ_b, depth and activation, with no network drawn."
        ),
        readouts={
            "Kernel": format_number(pair_covariance[0, 1]),
            "Correlation (−1 to 1)": rho if has_correlation else "none",
        },
        buttons=[build_width_button(state)] if network.depth else [],
        hidden_controls=story.get_hidden_controls(state),
        code=build_snippet(
            network,
            f"""
            {story.GRID_CODE}
            functions = sample_networks(net, x, {width}, count={CURVE_COUNT}, seed={seed})[1:]
            kernel_table = kernel(net, np.linspace(-2, 2, {len(TABLE_INPUTS)}))
            probes = {probes.tolist()}
            first, cloud = sample_networks(net, probes, {width}, count={PAIR_COUNT}, seed={seed}).T
            plt.plot(first, cloud, "C1.")""",
        ),
    )


def _describe_scatter(pairs: Array, covariance: Array) -> str:
    is_non_gaussian = (
        covariance.any()
        and len(pairs) >= MIN_STATISTIC_COUNT
        and (not pairs.any() or estimate_joint_kurtosis(pairs).value > MAX_JOINT_KURTOSIS)
    )
    if is_non_gaussian:
        return "The cloud does not yet fit its ellipse: widen."
    return "The dots of wide networks fill an ellipse: a Gaussian in two dimensions."


def _build_table_figure(covariance: Array, probes: Array) -> Figure:
    """Draw each pair's ellipse on its cell. `covariance` is of `TABLE_INPUTS`, then `probes`."""
    size, table = len(TABLE_INPUTS), covariance[:-2, :-2]
    pairs = np.vstack([np.indices((size, size)).reshape(2, -1).T, [size, size + 1]])
    roots = compute_square_root(covariance[pairs[:, :, None], pairs[:, None, :]])
    peak = float(covariance.max()) or 1.0
    centers = np.append(TABLE_INPUTS, probes)[pairs]
    outlines = centers[:, None] + _CIRCLE @ roots * (0.44 * CELL_SIZE / np.sqrt(peak))
    x, y = outlines[..., 0], outlines[..., 1]
    box_x, box_y = probes[:, None] + CELL_SIZE / 2 * np.array(
        [[-1, 1, 1, -1, -1], [-1, -1, 1, 1, -1]]
    )
    white, black = colors.GRAYS
    is_signed = table.min() < 0
    limits, scale = (-peak * is_signed, peak), colors.DIVERGING if is_signed else colors.BLUES
    marks: list[Mark] = [
        Heatmap("covariance", TABLE_INPUTS, TABLE_INPUTS, colors.GP, z=table, legend=True,
                limits=limits, scale=scale),
        Polygon("ellipses", x[:-1], y[:-1], white, opacity=0.85, legend=False),
        Line("halos", x[:-1], y[:-1], white, width=2.6, opacity=0.85, legend=False),
        Line("ellipses", x[:-1], y[:-1], black, width=1.0, legend=False),
        Heatmap("your pair’s covariance", [box_x[0] + CELL_SIZE / 4, box_x[1] - CELL_SIZE / 4],
                [box_y[0] + CELL_SIZE / 4, box_y[2] - CELL_SIZE / 4], colorbar=False,
                z=np.full((2, 2), covariance[-2, -1]), limits=limits, scale=scale),
        Polygon("picked ellipse", x[-1], y[-1], white, legend=False),
        Line("picked ellipse", x[-1], y[-1], colors.GP, legend=False),
        Line("your pair", box_x, box_y, colors.ACCENT, width=2.6, clip=False),
    ]  # fmt: skip
    reach = TABLE_INPUTS[-1] + CELL_SIZE / 2
    return Figure(
        "kernel_table",
        "The kernel: drag to pick a pair",
        marks,
        Axis("first input x₁", (-reach, reach), ticks=TABLE_TICKS, grid=False),
        Axis("second input x₂", (-reach, reach), ticks=TABLE_TICKS, grid=False),
        description=(
            f"A {size} by {size} table of ellipses, coloured by covariance from "
            f"{format_number(table.min())} to {format_number(table.max())}. On the diagonal, where "
            "both inputs are the same, each ellipse collapses to a line."
        ),
        aspect=1.0,
        width=1.17,
        handles=[Handle(PROBE_1, "x"), Handle(PROBE_2, "y")],
    )
