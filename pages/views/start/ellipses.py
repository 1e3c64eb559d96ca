"""Step 4: two outputs settle on an ellipse, and the table of all ellipses is the kernel.

Observing the first output slices the ellipse, which narrows the second.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from nngp_core import Network, condition
from nngp_core.arrays import Array, correlation
from nngp_core.finite.gaussianity import estimate_joint_kurtosis
from nngp_core.grids import graded_line
from nngp_core.inference.posterior import DEFAULT_JITTER, Prediction
from nngp_core.inference.prior import compute_square_root
from pages.model import colors
from pages.model.figure import Axis, Figure, Handle
from pages.model.formatting import format_number
from pages.model.marks import Heatmap, Line, Mark, Points, Polygon
from pages.model.readout import Readout
from pages.model.setting_types import ChoiceSetting, NumberSetting
from pages.model.settings import PROBE_1, PROBE_2, SEED
from pages.model.state import State
from pages.model.view import Button, View
from pages.views.common.axes import build_stable_axis
from pages.views.common.buttons import build_redraw_button, build_width_button
from pages.views.common.draws import MIN_STATISTIC_COUNT, compute_covariance, sample_outputs
from pages.views.common.marks import build_band, build_ellipses, build_rule
from pages.views.common.probes import (
    INPUT_AXIS,
    PROBE_HANDLES,
    build_pair_marks,
    build_probe_marks,
    get_probes,
)
from pages.views.common.snippet import build_snippet
from pages.views.start import story
from pages.views.start.story import GRID, WIDTH

OBSERVE = ChoiceSetting("observe", "f(x₁) is seen", "off", {"off": "No", "on": "Yes"})
OBSERVED = NumberSetting(
    "observed", "Seen f(x₁), in sd", 1.5, -3.0, 3.0, help="The value seen, in standard deviations."
)
CURVE_COUNT = 5  # besides the highlighted one
PAIR_COUNT = 1024
POSTERIOR_GRID = graded_line(2.0)
MAX_JOINT_KURTOSIS = 2.0  # of pairs that look Gaussian
MIN_RESOLVED_SD = 10 * DEFAULT_JITTER**0.5  # relative to the prior's; less is mostly jitter
TABLE_INPUTS = np.linspace(-2, 2, 7)
CELL_SIZE = float(TABLE_INPUTS[1] - TABLE_INPUTS[0])
TABLE_TICKS = {float(x): format_number(x, 2) for x in TABLE_INPUTS.round(9)}
_ANGLES = np.linspace(0, 2 * np.pi, 29)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def build_ellipses_view(state: State) -> View:
    covariance = compute_covariance(state, np.append(TABLE_INPUTS, get_probes(state)))
    pair_covariance = covariance[-2:, -2:]
    rho = correlation(pair_covariance)[0, 1] if pair_covariance.diagonal().all() else None
    readouts = [
        Readout("Kernel", pair_covariance[0, 1]),
        Readout("Correlation (−1 to 1)", rho, ".2f"),
    ]
    build_view = _build_posterior_view if state[OBSERVE] == "on" else _build_networks_view
    return build_view(state, covariance, readouts)


def _build_networks_view(state: State, covariance: Array, readouts: list[Readout]) -> View:
    network, width, seed, probes = state.network, state[WIDTH], state[SEED], get_probes(state)
    sample_at = partial(sample_outputs, state, network, width=width, seed=seed)
    curves = sample_at(GRID, count=CURVE_COUNT + 1, budget=0.01)
    pairs = sample_at(probes, count=PAIR_COUNT, budget=0.004)
    probe_values = np.reshape([np.interp(probes, GRID, curve) for curve in curves[:1]], (-1, 2))
    curve_marks: list[Mark] = [
        Line("networks", GRID, curves[1:], colors.FINITE, width=1.2, opacity=0.7),
        Line("one of them", GRID, curves[:1], colors.ACCENT),
        story.build_marker("its values", probes, probe_values),
    ]
    pair_marks: list[Mark] = [
        *build_pair_marks(pairs, "Gaussian", covariance[-2:, -2:]),
        story.build_marker("one of them", *probe_values.T),
    ]
    y_axis = story.build_output_axis(2 * np.sqrt(covariance.max()), max_overflow=1.6)
    verdict = "The dots of wide networks fill an ellipse: a Gaussian in two dimensions."
    is_testable = covariance[-2:, -2:].any() and len(pairs) >= MIN_STATISTIC_COUNT
    if is_testable and (
        not pairs.any() or estimate_joint_kurtosis(pairs).value > MAX_JOINT_KURTOSIS
    ):
        remedy = "widen" if width < WIDTH.maximum else "this depth needs still more width"
        verdict = f"The cloud does not yet fit its ellipse: {remedy}."
    return View(
        _build_figures(state, covariance, y_axis, curve_marks, pair_marks),
        answer=(
            f"One network’s outputs at two inputs make one dot. {verdict} A random function that "
            "is Gaussian at any set of inputs is a **Gaussian process**."
        ),
        caption=(
            "The **kernel** is a table with one number, shown as a colour, for each pair of "
            "inputs: their outputs’ covariance, or how much they rise and fall together. Its "
            "diagonal holds each output’s variance, which sizes the ellipse, and the pair’s cell "
            "tilts it. It is computed from σ_w, σ_b, depth and activation, with no network drawn."
        ),
        readouts=readouts,
        buttons=[build_width_button(state)] if network.depth else [],
        hidden_controls=[OBSERVED, *story.get_hidden_controls(state)],
        code=build_snippet(
            network,
            f"""
            {story.GRID_CODE}
            functions = sample_networks(net, x, {width}, count={CURVE_COUNT + 1}, seed={seed})[1:]
            kernel_table = kernel(net, np.linspace(-2, 2, {len(TABLE_INPUTS)}))
            probes = {probes.tolist()}
            first, cloud = sample_networks(net, probes, {width}, count={PAIR_COUNT}, seed={seed}).T
            """,
        ),
    )


def _build_posterior_view(state: State, covariance: Array, readouts: list[Readout]) -> View:
    network, seed, probes = state.network, state[SEED], get_probes(state)
    pair_covariance = covariance[-2:, -2:]
    first_sd, second_sd = np.sqrt(pair_covariance.diagonal())
    observed = state[OBSERVED] * first_sd
    args = network, tuple(probes), observed, seed
    (mean, variance), draws = state.jobs.compute(_condition_on_first, *args)
    sd = np.sqrt(variance)
    y_axis = build_stable_axis("output f(x)", 3 * max(first_sd, second_sd), 4.0)
    mean_marker = replace(
        story.build_marker("f(x₂), ± 2 sd", observed, mean[-1]), error=2 * sd[-1:]
    )
    curve_marks: list[Mark] = [
        build_band("± 2 sd", POSTERIOR_GRID, mean[:-1], 2 * sd[:-1], colors.GP),
        Line("draws", POSTERIOR_GRID, draws, colors.GP, width=1.4),
        Points("seen", probes[0], observed, colors.DATA, size=11, outline=True),
        replace(mean_marker, x=probes[1]),
    ]
    pair_marks: list[Mark] = [
        build_ellipses("before, 1 and 2 sd", pair_covariance),
        build_rule("seen", observed, y_axis.range, colors.DATA),
        replace(mean_marker, legend=True),
    ]
    functions, pair, table = _build_figures(state, covariance, y_axis, curve_marks, pair_marks)
    handles = [Handle(OBSERVED, "x", scale=first_sd)] if first_sd else []
    final_sd = "about 0" if sd[-1] < MIN_RESOLVED_SD * second_sd else format_number(sd[-1], 2)
    if first_sd and second_sd:
        answer = (
            "At infinite width, the outputs at x₁ and x₂ are a Gaussian pair with correlation "
            f"{readouts[1].text}. Seeing the first takes the standard deviation of the second from "
            f"{format_number(second_sd, 2)} to {final_sd}."
        )
    else:
        answer = (
            f"With no biases, the output at {'x₂' if first_sd else 'x₁'} is always 0, so the two "
            "outputs say nothing about each other."
        )
    description = f"Seeing {format_number(observed)} moves f(x₂) to {format_number(mean[-1])}."
    functions = replace(functions, title="Functions through the value seen")
    return View(
        [
            replace(functions, width=1.0, aspect=0.9, description=description),
            replace(pair, title="Seeing f(x₁) slices the ellipse", handles=handles),
            table,
        ],
        answer=answer,
        caption=(
            "Seeing f(x₁) slices the ellipse along the dashed line, and the slice is again "
            "Gaussian. A **Gaussian process** is a random function for which this works at any "
            "number of inputs. Drag the dashed lines; “sd” is short for standard deviation."
        ),
        readouts=[*readouts, Readout("Sd of f(x₂)", second_sd, ".2g", f" → {final_sd}")],
        buttons=[Button("Back to the dots", {OBSERVE.name: "off"}), build_redraw_button(state)],
        hidden_controls=[WIDTH] if first_sd else [WIDTH, OBSERVED],
        code=build_snippet(
            network,
            f"""
            from nngp_core.grids import graded_line
            x, (x1, x2) = graded_line(2.0), {probes.tolist()}
            seen = {state[OBSERVED]} * np.sqrt(kernel(net, [x1]))[0]
            posterior = condition(net, [x1], seen, jitter={DEFAULT_JITTER})
            functions = posterior.sample(x, count={CURVE_COUNT}, seed={seed})
            cloud = posterior.mean([x2])  # the centre of the slice
            kernel_table = kernel(net, np.linspace(-2, 2, {len(TABLE_INPUTS)}))""",
        ),
    )


def _condition_on_first(
    network: Network, probes: tuple[float, float], observed: float, seed: int
) -> tuple[Prediction, Array]:
    """Return the prediction on `POSTERIOR_GRID` and then at x₂, and draws on that grid."""
    posterior = condition(network, probes[:1], [observed], jitter=DEFAULT_JITTER)
    prediction = posterior.predict(np.append(POSTERIOR_GRID, probes[1]))
    return prediction, posterior.sample(POSTERIOR_GRID, CURVE_COUNT, seed)


def _build_figures(
    state: State, covariance: Array, y_axis: Axis, curve_marks: list[Mark], pair_marks: list[Mark]
) -> list[Figure]:
    functions = Figure(
        "functions",
        "Read two inputs",
        [*build_probe_marks(state, y_axis), *curve_marks],
        INPUT_AXIS,
        y_axis,
        description="Random functions, read at x₁ and x₂.",
        handles=PROBE_HANDLES,
        width=0.76,
        aspect=0.64,
    )
    pair = Figure(
        "cloud",
        "Each network is one dot",
        pair_marks,
        replace(y_axis, title="f(x₁)"),
        replace(y_axis, title="f(x₂)"),
        description=(
            "Two outputs, with the Gaussian’s ellipses at one and two standard deviations. The "
            "stronger their correlation is, the thinner the ellipses are."
        ),
        aspect=1.0,
    )
    return [functions, pair, _build_table_figure(covariance, get_probes(state))]


def _build_table_figure(covariance: Array, probes: Array) -> Figure:
    """Draw each pair's ellipse on its cell. `covariance` is of `TABLE_INPUTS`, then `probes`."""
    size, table = len(TABLE_INPUTS), covariance[:-2, :-2]
    pairs = np.vstack([np.indices((size, size)).reshape(2, -1).T, [size, size + 1]])
    roots = compute_square_root(covariance[pairs[:, :, None], pairs[:, None, :]])
    peak = float(covariance.max()) or 1.0
    centers = np.append(TABLE_INPUTS, probes)[pairs]
    outlines = centers[:, None] + _CIRCLE @ roots * (0.44 * CELL_SIZE / np.sqrt(peak))
    x, y = outlines[..., 0], outlines[..., 1]
    box_x, box_y = probes[:, None] + CELL_SIZE * story.UNIT_SQUARE
    cell_x, cell_y = probes[:, None] + CELL_SIZE * np.array([-0.25, 0.25])
    white, black = colors.GRAYS
    is_signed = table.min() < 0
    limits, scale = (-peak * is_signed, peak), colors.DIVERGING if is_signed else colors.BLUES
    build_heatmap = partial(Heatmap, color=colors.GP, limits=limits, scale=scale)
    cell = np.full((2, 2), covariance[-2, -1])
    marks: list[Mark] = [
        build_heatmap("covariance", TABLE_INPUTS, TABLE_INPUTS, z=table, legend=True),
        Polygon("ellipses", x[:-1], y[:-1], white, opacity=0.85, legend=False),
        Line("halos", x[:-1], y[:-1], white, width=2.6, opacity=0.85, legend=False),
        Line("ellipses", x[:-1], y[:-1], black, width=1.0, legend=False),
        build_heatmap("your pair’s covariance", cell_x, cell_y, z=cell, colorbar=False),
        Polygon("picked ellipse", x[-1], y[-1], white, legend=False),
        Line("picked ellipse", x[-1], y[-1], colors.GP, legend=False),
        Line("your pair", box_x, box_y, colors.ACCENT, width=2.6, clip=False),
    ]
    limit = TABLE_INPUTS[-1] + CELL_SIZE / 2
    return Figure(
        "kernel_table",
        "The kernel: drag to pick a pair",
        marks,
        Axis("first input x₁", (-limit, limit), ticks=TABLE_TICKS, grid=False),
        Axis("second input x₂", (-limit, limit), ticks=TABLE_TICKS, grid=False),
        description=(
            f"A {size} by {size} table of ellipses, coloured by covariance from "
            f"{format_number(table.min())} to {format_number(table.max())}. On the diagonal, where "
            "both inputs are the same, each ellipse collapses to a line."
        ),
        aspect=1.0,
        width=1.17,
        handles=[Handle(PROBE_1, "x"), Handle(PROBE_2, "y")],
    )
