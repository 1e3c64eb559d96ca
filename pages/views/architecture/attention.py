"""The output of a random attention layer, which becomes Gaussian as heads are added."""

import math
from dataclasses import replace

import numpy as np

from nngp_core.arrays import Array
from nngp_core.finite.attention import iterate_attention
from nngp_core.numerics import normal_cdf
from pages.model import colors
from pages.model.figure import Axis, Figure, Handle
from pages.model.formatting import format_count, format_fixed, format_percent
from pages.model.jobs import Cost
from pages.model.marks import Bars, Heatmap, Labels, Line, Points
from pages.model.readout import Readout
from pages.model.setting_types import IntegerSetting
from pages.model.settings import SEED, SIGMA_W
from pages.model.state import State
from pages.model.view import PlayButton, View
from pages.views.architecture.diagram import Row, build_diagram_figure
from pages.views.common.buttons import build_redraw_button
from pages.views.common.marks import build_histogram, compute_gaussian_density
from pages.views.common.snippet import build_snippet

HEADS = IntegerSetting("heads", "Heads", 1, 1, 32, log=True, help="The layer combines them all.")
TOKEN_COUNT, LAYER_COUNT = 48, 10_000
EDGES = np.linspace(-5, 5, 51)
TAIL_MAGNIFICATION = 30
TAIL_START = 3  # in standard deviations
GAUSSIAN_TAIL_SHARE = math.erfc(TAIL_START / math.sqrt(2))
MAX_TAIL_SHARE = 1.5 * GAUSSIAN_TAIL_SHARE  # up to it, the histogram looks Gaussian


def build_attention_view(state: State) -> View:
    heads, sigma_w, seed = state[HEADS], state[SIGMA_W], state[SEED]
    histograms, kurtosis, tail_shares, weights = state.jobs.compute(
        _sample_heads, sigma_w, seed, cost=Cost.MEDIUM
    )
    tail_share = round(float(tail_shares[heads - 1]), 4)  # as displayed
    verdict = "Nearly" if tail_share <= MAX_TAIL_SHARE else "Not yet"
    answer = (
        f"{verdict}: with {format_count(heads, 'head')}, **{format_percent(tail_share, 2)}** of "
        "all outputs lie beyond three standard deviations, against a Gaussian’s "
        f"**{format_percent(GAUSSIAN_TAIL_SHARE, 2)}**."
    )
    title = f"Over {TOKEN_COUNT} tokens, in {format_count(heads, 'head')}"
    row = Row(title, colors.FINITE, ["query · key", "softmax", "average", "linear"])
    return View(
        [
            _build_outputs_figure(histograms[heads - 1], answer.replace("*", "")),
            replace(build_diagram_figure("The layer", [row]), height=0.55),
            _build_weights_figure(weights[:heads]),
            _build_kurtosis_figure(kurtosis, heads),
        ],
        answer=answer,
        caption=(
            f"A head takes a weighted average over {TOKEN_COUNT} tokens. If it happens to attend "
            "to a few, its output varies a lot; if to many, only a little. Any such mix of spreads "
            "sharpens the peak and fattens the tails, although each head here is infinitely wide. "
            "More heads average the spread out. Excess kurtosis measures the tails, and is 0 for a "
            "Gaussian."
        ),
        readouts=[Readout("Excess kurtosis", kurtosis[heads - 1], ".2f")],
        buttons=[PlayButton(HEADS, seconds=6, label="Add heads"), build_redraw_button(state)],
        code=build_snippet(
            None,
            f"""
            from nngp_core.finite.attention import iterate_attention
            tokens = np.sqrt({TOKEN_COUNT}) * np.eye({TOKEN_COUNT})
            settings = dict(count={LAYER_COUNT}, seed={seed}, sigma_w={sigma_w})
            samples = list(iterate_attention(tokens, heads={HEADS.maximum}, **settings))
            kurtosis = [3 * s.variances.var() / s.variances.mean() ** 2 for s in samples]
            values, variances, weights = samples[{heads - 1}]  # {format_count(heads, "head")}
            edges = np.linspace({EDGES[0]}, {EDGES[-1]}, {len(EDGES)})
            counts, _ = np.histogram(values / np.sqrt(variances.mean()), edges)
            outputs = counts / (len(values) * np.diff(edges))""",
        ),
    )


def _sample_heads(sigma_w: float, seed: int) -> tuple[list[Bars], Array, Array, Array]:
    """Row i of each result is for layers of i + 1 heads. Outputs are in standard deviations."""
    tokens = math.sqrt(TOKEN_COUNT) * np.eye(TOKEN_COUNT)
    samples = list(iterate_attention(tokens, HEADS.maximum, LAYER_COUNT, seed, sigma_w))
    variances = np.array([sample.variances for sample in samples])
    means = variances.mean(axis=1)
    outputs = np.array([sample.outputs for sample in samples]) / np.sqrt(means)[:, None]
    # An output is Gaussian given its variance, which is far less noisy than counting outputs.
    tail_shares = 2 * normal_cdf(-TAIL_START * np.sqrt(means[:, None] / variances)).mean(axis=1)
    kurtosis = 3 * variances.var(axis=1) / means**2
    histograms = [build_histogram("attention layers", row, EDGES, colors.FINITE) for row in outputs]
    return histograms, kurtosis, tail_shares, samples[-1].attention_weights


def _build_outputs_figure(histogram: Bars, description: str) -> Figure:
    z = np.linspace(EDGES[0], EDGES[-1], 121)
    gaussian = compute_gaussian_density(z)
    name, bars = f"tails × {TAIL_MAGNIFICATION}", np.array([histogram.x, histogram.y])
    x, density = bars[:, np.abs(bars[0]) > TAIL_START]
    gaussian_tails = np.where(np.abs(z) >= TAIL_START, TAIL_MAGNIFICATION * gaussian, np.nan)
    return Figure(
        "outputs",
        f"The outputs of {LAYER_COUNT:,} random attention layers",
        [
            Bars(name, x, TAIL_MAGNIFICATION * density, colors.FINITE, opacity=0.35, legend=False),
            Line(f"Gaussian {name}", z, gaussian_tails, colors.GP, width=1.6, legend=False),
            Labels("tails", [-4, 4], 0.3, text=[name, name]),
            histogram,
            Line("Gaussian", z, gaussian, colors.GP),
        ],
        Axis("output, in standard deviations", (EDGES[0], EDGES[-1])),
        Axis("density", (0, 0.55)),
        description=f"A histogram of the outputs, and a Gaussian of equal variance. {description}",
        width=1.6,
    )


def _build_weights_figure(weights: Array) -> Figure:
    count, ticks = len(weights), {0: "0", 0.3: "≥ 0.3"}
    cells = np.arange(TOKEN_COUNT) + 1, np.arange(count) + 1
    return Figure(
        "weights",
        "Where one layer’s heads attend",
        [Heatmap("weight", *cells, z=weights, limits=(0, 0.3), scale=colors.BLUES, ticks=ticks)],
        Axis("token", (0.5, TOKEN_COUNT + 0.5), ticks={}, grid=False),
        Axis("head", (count + 0.5, 0.5), ticks={1: "1", count: str(count)}, grid=False),
        description=(
            f"The attention weights of {format_count(count, 'head')} over {TOKEN_COUNT} "
            f"tokens. The largest is {format_fixed(weights.max())}."
        ),
        height=0.8,
        below=True,
        phone_aspect=2.2,
    )


def _build_kurtosis_figure(kurtosis: Array, heads: int) -> Figure:
    counts, color = np.arange(len(kurtosis)) + 1, colors.FINITE
    current = heads, kurtosis[heads - 1]
    return Figure(
        "kurtosis",
        "Excess kurtosis",
        [
            Line("excess kurtosis", counts, kurtosis, color, legend=False),
            Points("current", *current, color, size=13, outline=True, legend=False, clip=False),
        ],
        Axis("heads", (0.9, 35), scale="log", ticks={2**i: str(2**i) for i in range(6)}),
        Axis("", (0, 1.8), ticks={0: "0", 0.5: "0.5", 1: "1", 1.5: "1.5"}),
        description=(
            f"The excess kurtosis falls from {format_fixed(kurtosis[0])} with one head to "
            f"{format_fixed(kurtosis[-1])} with {len(kurtosis)}."
        ),
        below=True,
        phone_aspect=1.8,
        handles=[Handle(HEADS, "x")],
    )
