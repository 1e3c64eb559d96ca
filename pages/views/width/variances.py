"""Why the limit holds, and from which width: each network's own variance stops fluctuating."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from nngp_core import Network
from nngp_core.arrays import Array, reciprocal
from nngp_core.finite import Ensemble
from nngp_core.finite.required_width import (
    MAX_ESTIMATED_ERROR,
    VarianceError,
    compute_variance_error,
    sample_own_variances,
)
from nngp_core.runtime.cache import memoize
from pages.model import colors, settings
from pages.model.figure import Axis, Figure, Handle
from pages.model.formatting import format_number, format_superscript
from pages.model.jobs import ResultPending
from pages.model.marks import Labels, Line, Mark, Points
from pages.model.readout import Readout
from pages.model.setting_types import ChoiceSetting, IntegerSetting
from pages.model.settings import SEED
from pages.model.state import State
from pages.model.view import PlayButton, View
from pages.views.common.axes import build_layer_axis, build_stable_axis
from pages.views.common.buttons import build_redraw_button
from pages.views.common.draws import MIN_STATISTIC_COUNT, sample_outputs
from pages.views.common.marks import (
    build_band,
    build_histogram,
    build_rule,
    compute_gaussian_density,
)
from pages.views.common.snippet import build_snippet

WIDTH = replace(settings.WIDTH, default=20)
TOLERANCE = IntegerSetting(
    "tolerance", "Tolerance, %", 10, 1, 25, help="How close to the Gaussian process is enough."
)
UNIT = ChoiceSetting("unit", "One unit’s values", "off", {"off": "Hide", "on": "Show"})
WIDTHS = 2 ** np.arange(1, 12)
NETWORK_COUNT, HISTOGRAM_NETWORK_COUNT = 30, 6000
MAX_PREVIEW_LAYERS = 27  # over all the widths that a frame samples during a drag
MAX_RATIO = 2.5
RATIO_AXIS = Axis("own variance ÷ GP’s variance", (-0.04, MAX_RATIO))
EDGES = np.linspace(-4.1, 4.1, 42)

_sample_variances = memoize(megabytes=5)(sample_own_variances)


def build_variances_view(state: State) -> View:
    network, width, percent, seed = state.network, state[WIDTH], state[TOLERANCE], state[SEED]
    error = state.jobs.compute(compute_variance_error, network)
    required_width, spread = error.find_width(percent / 100), error(width)
    qualifier, suffix = "", ""
    if not error.is_exact:
        required_width = int(float(f"{required_width:.2g}"))
        spread = float(f"{min(spread, MAX_ESTIMATED_ERROR):.2g}")
        qualifier, suffix = "about ", " or more" * (spread == MAX_ESTIMATED_ERROR)
    spread_readout = Readout(
        "Spread at the output (rms)", spread, ".0%" if spread >= 0.1 else ".1%", suffix
    )
    figures = [
        _build_layers_figure(state, error),
        _build_widths_figure(state, error, required_width),
    ]
    code = f"""
        from nngp_core.finite import Ensemble
        from nngp_core.finite.required_width import compute_variance_error, sample_own_variances
        from nngp_core.kernels import layer_kernels
        limits = np.ravel(list(layer_kernels(net, [1.0])))
        networks = Ensemble(net, [1.0], width={width}, count={NETWORK_COUNT}, seed={seed})
        settling = np.concatenate(list(networks.kernels(every_layer=True)))[..., 0, 0] / limits
        wide_enough = compute_variance_error(net).find_width(tolerance={percent / 100})
        widths = 2 ** np.arange(1, {len(WIDTHS) + 1})
        variances = [sample_own_variances(net, n, {NETWORK_COUNT}, seed={seed}) for n in widths]
        funnel = np.array(variances) / limits[-1]"""
    if state[UNIT] == "on":
        below = replace(network, depth=max(network.depth - 1, 0))
        figures.append(_build_unit_figure(state, below, error.layer_limits[below.depth] ** 0.5))
        code += f"""
        below = {below!r}
        z = sample_networks(below, [1.0], {width}, count={HISTOGRAM_NETWORK_COUNT}, seed={seed})
        counts, _ = np.histogram(z / limits[below.depth] ** 0.5, np.linspace(-4.1, 4.1, 42))
        unit = counts / (0.2 * len(z))"""
    snippet = build_snippet(network, code)
    if not network.depth:
        answer = "With no hidden layer there is no width: the network is its Gaussian process."
        return View(figures, answer=answer, hidden_controls=[WIDTH, TOLERANCE], code=snippet)
    return View(
        figures,
        answer=(
            f"It takes {qualifier}**width {format_number(required_width)}** for a random network’s "
            f"output variance to be typically within {percent}% of the infinite network’s. At "
            f"width {width:,} it is typically {qualifier}**{spread_readout.text}** off (root "
            "mean square)."
        ),
        caption=(
            "Given the layer below, a unit is a sum of Gaussian weights. Its variance, here at "
            "x = 1, is an average over that layer, which hardly varies if the layer is wide. The "
            f"spread, or typical error, is the {'exact' if error.is_exact else 'estimated'} root "
            f"mean square (rms) over all networks: {NETWORK_COUNT} draws can miss rare ones."
        ),
        readouts=[spread_readout, Readout("Wide enough", required_width)],
        buttons=[PlayButton(WIDTH), build_redraw_button(state)],
        code=snippet,
    )


def _build_layers_figure(state: State, error: VarianceError) -> Figure:
    depth, width, name = state.network.depth, state[WIDTH], f"{NETWORK_COUNT} networks"
    variances = state.jobs.compute(_sample_layer_variances, state.network, width, state[SEED])
    ratios, last_layer = variances / error.layer_limits, max(depth, 1)
    return Figure(
        "settling",
        f"Layer by layer, at width {width:,}",
        [
            Line(name, np.arange(depth + 1), ratios, colors.FINITE, width=1.4, opacity=0.6),
            Line("Gaussian process (GP)", [0, last_layer], 1.0, colors.GP, width=3.0),
            Points("outputs", depth, ratios[:, -1], colors.FINITE, size=6, legend=False),
        ],
        replace(build_layer_axis(depth), range=(0, 1.02 * last_layer)),
        RATIO_AXIS,
        description=(
            f"The variances of {name} start equal to the GP’s. At the output they run from "
            f"{format_number(ratios[:, -1].min(), 2)} to {format_number(ratios[:, -1].max(), 2)} "
            "times it."
        ),
    )


def _sample_layer_variances(network: Network, width: int, seed: int) -> Array:
    batches = Ensemble(network, [1.0], width, NETWORK_COUNT, seed).kernels(every_layer=True)
    return np.concatenate(list(batches))[..., 0, 0]


def _sample_output_variances(state: State) -> Array:
    """Sample all `WIDTHS`; during a drag, only the narrow ones that fit in a frame."""
    network, seed = state.network, state[SEED]
    if not state.context.dragging:
        with suppress(ResultPending):
            return state.jobs.compute(_sample_widths, network, len(WIDTHS), seed)
    elif (cached := state.jobs.get_cached(_sample_widths, network, len(WIDTHS), seed)) is not None:
        return cached
    width_count = MAX_PREVIEW_LAYERS / state.context.limits.slowdown / max(network.depth, 1)
    return _sample_widths(network, int(width_count), seed)


def _sample_widths(network: Network, width_count: int, seed: int) -> Array:
    rows = [_sample_variances(network, int(n), NETWORK_COUNT, seed) for n in WIDTHS[:width_count]]
    return np.reshape(rows, (-1, NETWORK_COUNT))


def _build_widths_figure(state: State, error: VarianceError, required_width: int) -> Figure:
    percent, ratios = state[TOLERANCE], _sample_output_variances(state) / error.limit
    decades = max(math.ceil(math.log10(1.5 * required_width)), 4)
    x_range, y_range = (0.9, 1.3 * 10.0**decades), (0, MAX_RATIO)
    ticks = {
        10.0**power: f"{10**power:,}" if decades < 6 else f"10{format_superscript(power)}"
        for power in range(0, decades + 1, math.ceil(decades / 6))
    }
    x = np.outer(WIDTHS[: len(ratios)], np.geomspace(1 / 1.2, 1.2, NETWORK_COUNT))  # jittered
    marks: list[Mark] = [
        build_rule("GP", x_range, 1.0, colors.GP),
        Points("one random network", x.ravel(), ratios.ravel(), colors.FINITE, size=6, opacity=0.6),
    ]
    if state.network.depth:
        widths = np.unique(np.geomspace(1, x_range[1], 45).round())
        errors, clipped = np.array([error(int(n)) for n in widths]), x[ratios > MAX_RATIO]
        curves = np.minimum([1 + errors, np.where(errors <= 1, 1 - errors, np.nan)], 100)
        is_right = required_width > x_range[1] ** 0.55
        marks = [
            build_band(f"GP ± {percent}%", x_range, [1, 1], percent / 100, colors.GP, 0.22),
            *marks,
            Points(
                "off the scale",
                clipped,
                MAX_RATIO,
                colors.FINITE,
                size=7,
                symbol="cross",
                clip=False,
            ),
            Line("typical error", widths, curves, colors.FINITE),
            build_rule("selected width", state[WIDTH], (0.2, MAX_RATIO), colors.DATA),
            Line("wide enough", float(required_width), y_range, colors.ACCENT, legend=False),
            Labels(
                "width label",
                float(required_width),
                0.0,
                color=colors.ACCENT,
                text=[f"wide enough: {format_number(required_width)}"],
                align="right" if is_right else "left",
                offset=(-0.5 if is_right else 0.5, 0.8),
                bold=True,
            ),
        ]
    return Figure(
        "funnel",
        "The output, at every width",
        marks,
        Axis("width", x_range, scale="log", ticks=ticks, note="zoomed out" * (decades > 4)),
        RATIO_AXIS,
        description=(
            "Each dot is one network’s variance over the GP’s. The dots approach 1 as the width "
            f"grows: typically within {percent}% from width {format_number(required_width)}."
        ),
        width=1.6,
        phone_aspect=1.1,
        handles=[Handle(WIDTH, "x")] if state.network.depth else [],
    )


def _build_unit_figure(state: State, below: Network, sd: float) -> Figure:
    """The output of `below` is a unit of the last hidden layer, before φ. Its limit has `sd`."""
    before = sample_outputs(
        state,
        below,
        np.ones(1),
        width=state[WIDTH],
        seed=state[SEED],
        count=HISTOGRAM_NETWORK_COUNT,
        budget=0.004,
        min_count=MIN_STATISTIC_COUNT,
    )[:, 0]
    after = below.phi.function(before)
    after_rms = np.sqrt(np.sum(after**2, keepdims=True) / max(len(after), 1))
    bars = [
        build_histogram("before φ", before / sd, EDGES, colors.FINITE, 0.7),
        build_histogram("after φ", after * reciprocal(after_rms), EDGES, colors.ACCENT, 0.45),
    ]
    peak_before = float(np.asarray(bars[0].y).max())
    y_axis = build_stable_axis("density", peak_before, 1.2, signed=False)
    top, (centers, density) = y_axis.range[1], np.array([bars[1].x, bars[1].y])
    peaks = [f"↑ {format_number(value, 2)}" for value in density[density > top]]
    z = np.linspace(EDGES[0], EDGES[-1], 101)
    return Figure(
        "unit",
        "One unit of the last hidden layer" if state.network.depth else "A unit, if there were one",
        [
            *bars,
            Line("Gaussian", z, compute_gaussian_density(z), colors.GP),
            Labels("clipped", centers[density > top], top, text=peaks, offset=(1.8, -0.7)),
        ],
        Axis("value ÷ its root mean square", (EDGES[0], EDGES[-1])),
        y_axis,
        description=(
            "Histograms of one unit. A Gaussian’s density peaks at 0.4; this unit’s at "
            f"{format_number(peak_before, 2)} before φ, and "
            f"{format_number(density.max(), 2)} after it."
        ),
    )
