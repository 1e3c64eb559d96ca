"""Gallery: the paper's figures in miniature. Each title opens the figure's live view."""

from dataclasses import replace
from functools import cache

import numpy as np

from nngp_core import Network, sample_prior
from nngp_core.activations import ACTIVATIONS
from nngp_core.criticality import trace_critical_line
from nngp_core.experiments.gallery import PLANE_DEPTH, TRAINED_NETWORK, load_gallery
from nngp_core.experiments.reproduce import CORRELATION_NETWORK
from nngp_core.grids import graded_line, on_circle
from nngp_core.kernels import layer_kernels
from pages.model import colors
from pages.model.figure import Axis, Figure
from pages.model.formatting import format_fixed, format_percent
from pages.model.links import encode_query
from pages.model.marks import Band, Line, Mark, Points
from pages.model.settings import SIGMA_B, SIGMA_W
from pages.model.state import State, format_network
from pages.model.view import View
from pages.views.common.axes import build_log_axis
from pages.views.common.planes import build_plane_heatmap, build_rounding_marks
from pages.views.common.snippet import build_snippet
from pages.views.paper.accuracy import OUR_NNGP, OUR_TRAINED, select_curve

PRIOR_NETWORK = Network(10, 1.8**0.5, 0.1)
ANGLE_NETWORK = Network(9, 1.6**0.5, 0.1**0.5)
ANGLE_LINK = "kernel?tab=pair&detail=row&domain=circle&angle1=0&show=covariance"
BINS_LINK = "uncertainty?tab=examples&grouping=bins&dataset=mnist&train=1000&test=10000"
SIGMA_W_AXIS = Axis("σ_w", (SIGMA_W.minimum, SIGMA_W.maximum), ticks={1: "1", 4: "4"}, grid=False)
SIGMA_B_AXIS = Axis("σ_b", (0, SIGMA_B.maximum), ticks={0: "0", 1: "1", 2: "2"}, grid=False)


def build_gallery_view(state: State) -> View:
    return View(
        _build_figures(),
        answer="These are the paper’s figures, redrawn; those marked * show recorded results. "
        "Each title opens the full view.",
        caption=(
            "The recorded figures use MNIST. Except for accuracy against data, they use 500 or "
            "1,000 training images, which is fewer than the paper’s largest runs. At a cross, "
            "rounding error decides the accuracy."
        ),
        code=build_snippet(
            PRIOR_NETWORK,
            """
            from nngp_core.experiments.gallery import load_gallery
            from nngp_core.grids import graded_line
            recorded = load_gallery()  # each title’s page has the code that computes its figure
            bins_relu, bins_tanh = recorded["bins_relu"]["error"], recorded["bins_tanh"]["error"]
            accuracy, depth_50 = recorded["trained"]["trained"], recorded["plane"]["accuracy"]
            gp_draws = sample_prior(net, graded_line(2.0), count=5, seed=0)""",
        ),
    )


@cache
def _build_figures() -> list[Figure]:
    columns = [
        (_build_prior_figure(), _build_angle_figure()),
        (_build_size_figure(), _build_width_figure()),
        (_build_bins_figure("relu"), _build_bins_figure("tanh")),
        (_build_phase_figure(), _build_plane_figure()),
    ]
    return [figure for top, bottom in columns for figure in (top, replace(bottom, below=True))]


def _build_network_link(link: str, network: Network) -> str:
    return f"{link}&{encode_query(format_network(network))}"


def _build_percent_axis(*percents: int) -> Axis:
    ticks = {percent / 100: f"{percent}%" for percent in percents}
    return Axis("", (min(ticks), max(ticks)), ticks=ticks)


def _build_prior_figure() -> Figure:
    x = graded_line(2.0)
    return Figure(
        "gp_draws",
        "Prior draws",
        [Line("5 functions", x, sample_prior(PRIOR_NETWORK, x, 5, 0), colors.GP, width=1.5)],
        Axis("input x", (-2, 2), ticks={-2: "−2", 0: "0", 2: "2"}),
        Axis(),
        description="Five functions from the Gaussian process of a ReLU network of depth 10.",
        link=_build_network_link("prior?tab=compare&pairs=on", PRIOR_NETWORK),
    )


def _build_angle_figure() -> Figure:
    degrees = np.linspace(0, 180, 61)
    x = on_circle(np.radians(degrees))
    curves = np.concatenate(list(layer_kernels(ANGLE_NETWORK, x[:1], x)))
    return Figure(
        "angle",
        "Kernel by angle",
        [
            Line("depth 0–8", degrees, curves[:-1], width=1),
            Line("9", degrees, curves[-1], colors.GP),
        ],
        Axis("angle", (0, 180), ticks={0: "0°", 90: "90°", 180: "180°"}),
        Axis("", (-1.8, 1.8), ticks={-1: "−1", 0: "0", 1: "1"}),
        description="The ReLU kernel against the angle between two inputs flattens with depth.",
        link=_build_network_link(ANGLE_LINK, ANGLE_NETWORK),
    )


def _build_size_figure() -> Figure:
    nngp, trained = (select_curve(series, "mnist", "relu") for series in (OUR_NNGP, OUR_TRAINED))
    return Figure(
        "mnist",
        "Accuracy by data*",
        [
            Line("NNGP", list(nngp), list(nngp.values()), colors.GP),
            Line("trained", list(trained), list(trained.values()), colors.TRAINED),
        ],
        replace(build_log_axis("images", [100, 10_000]), range=(80, 60_000)),
        _build_percent_axis(70, 85, 100),
        description=(
            f"With more images, the NNGP’s accuracy rises from {format_percent(min(nngp.values()))}"
            f" to {format_percent(max(nngp.values()))}. That of trained networks stays close."
        ),
        link="paper?tab=claim",
    )


def _build_width_figure() -> Figure:
    recorded = load_gallery()["trained"]
    widths, trained, nngp = recorded["width"], recorded["trained"], float(recorded["nngp"])
    return Figure(
        "accuracy",
        "Accuracy by width*",
        [
            Line("NNGP", widths[[0, -1]], [nngp, nngp], colors.GP),
            Line("trained", widths, trained, colors.TRAINED),
        ],
        build_log_axis("width", [5, 100, 2000]),
        _build_percent_axis(40, 70, 100),
        description=(
            f"Trained networks go from {format_percent(trained[0])} to "
            f"{format_percent(trained[-1])} as they widen. The NNGP scores {format_percent(nngp)}."
        ),
        link=_build_network_link("training?tab=images&dataset=mnist", TRAINED_NETWORK),
    )


def _build_bins_figure(activation: str) -> Figure:
    recorded, label = load_gallery()[f"bins_{activation}"], ACTIVATIONS[activation].label
    variance, error = recorded["variance"], recorded["error"]
    network = replace(CORRELATION_NETWORK, activation=activation)
    top = float(np.ceil(10 * variance.max())) / 10
    return Figure(
        f"bins_{activation}",
        f"Error, {label}*",
        [Points("100 images each", variance, error, colors.GP, size=4.5, opacity=0.7)],
        Axis("variance", (0, top), ticks={value: f"{value:g}" for value in (0, top / 2, top)}),
        Axis("", (0, 0.06), ticks={0: "0", 0.03: "0.03", 0.06: "0.06"}),
        description=(
            "Squared error against predicted variance, averaged in bins of 100 test images. Their "
            f"correlation is {format_fixed(np.corrcoef(variance, error)[0, 1])}."
        ),
        link=_build_network_link(BINS_LINK, network),
    )


def _build_phase_figure() -> Figure:
    sigma_w, sigma_b = trace_critical_line(ACTIVATIONS["tanh"])
    x = np.linspace(SIGMA_W.minimum, SIGMA_W.maximum, 157)
    order = np.argsort(sigma_w)
    boundary = np.interp(x, sigma_w[order], sigma_b[order], left=0).clip(max=SIGMA_B.maximum)
    marks: list[Mark] = [
        Band("order", x, [boundary, np.full_like(x, SIGMA_B.maximum)], colors.GP, opacity=0.35),
        Band("chaos", x, [np.zeros_like(x), boundary], colors.ACCENT, opacity=0.35),
    ]
    return Figure(
        "phases",
        "Phases of tanh",
        marks,
        SIGMA_W_AXIS,
        SIGMA_B_AXIS,
        description="Deep tanh networks are ordered with small weights, and chaotic with large.",
        link="depth?tab=phases&activation=tanh",
    )


def _build_plane_figure() -> Figure:
    recorded = load_gallery()["plane"]
    accuracy = recorded["accuracy"]
    heatmap = build_plane_heatmap("accuracy", accuracy, (0.1, 0.9))
    crosses = build_rounding_marks(recorded["is_rounding_limited"])
    return Figure(
        f"depth_{PLANE_DEPTH}",
        f"Accuracy, depth {PLANE_DEPTH}*",
        [replace(heatmap, ticks={0.1: "10%", 0.9: "90%"}), *crosses],
        SIGMA_W_AXIS,
        replace(SIGMA_B_AXIS, title=""),
        description=(
            "The tanh kernel’s accuracy at each weight scale and bias scale runs from "
            f"{format_percent(accuracy.min(), 0)} to {format_percent(accuracy.max(), 0)}."
        ),
        link="depth?tab=accuracy&dataset=mnist&activation=tanh",
    )
