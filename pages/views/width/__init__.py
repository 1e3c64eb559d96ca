"""Width: how fast networks become Gaussian, and when they do not."""

from nngp_core import Network
from nngp_core.data.examples import THREE_POINTS
from nngp_core.experiments.convergence import MATTHEWS_NETWORK
from pages.model.links import build_link
from pages.model.page import Page, Tab
from pages.model.settings import NOISE, POINTS, PROBE_1, PROBE_2, SEED
from pages.model.state import format_network
from pages.model.view import Link
from pages.views.width.bayesian import build_bayesian_view
from pages.views.width.bottleneck import BOTTLENECK, build_bottleneck_view
from pages.views.width.distance import COMPARISON, build_distance_view
from pages.views.width.variances import TOLERANCE, UNIT, WIDTH, build_variances_view
from pages.views.width.weights import ALPHA, LAW, build_weights_view

_MATTHEWS_POSTERIOR = build_link(
    "width",
    {
        "tab": "bayes",
        **format_network(MATTHEWS_NETWORK),
        "width": "50",
        "noise": NOISE.format(0.1**0.5),
        "points": POINTS.format(THREE_POINTS),
    },
)

PAGE = Page(
    "width",
    "Width",
    "How wide is wide enough?",
    MATTHEWS_NETWORK,
    [
        Tab(
            "enough",
            "Wide enough",
            build_variances_view,
            controls=[WIDTH, TOLERANCE, UNIT],
            other_settings=[SEED],
            example_links=[
                Link("Ten layers", "width?tab=enough&depth=10"),
                Link("No biases", "width?tab=enough&sigma_b=0&depth=3"),
                Link("tanh", "width?tab=enough&activation=tanh&depth=3"),
                Link("Inside a wide layer", "width?tab=enough&width=1000&unit=on&depth=3"),
            ],
        ),
        Tab(
            "distance",
            "Three distances",
            build_distance_view,
            controls=[COMPARISON],
            other_settings=[SEED],
            get_network=lambda s: MATTHEWS_NETWORK if s[COMPARISON] == "matthews" else s.network,
            example_links=[
                Link("Ten layers", "width?tab=distance&comparison=theory&depth=10"),
                Link("tanh", "width?tab=distance&comparison=theory&activation=tanh&depth=3"),
                Link("The Bayesian network of Matthews et al.", _MATTHEWS_POSTERIOR),
            ],
        ),
        Tab(
            "weights",
            "Other weights",
            build_weights_view,
            controls=[LAW, ALPHA],
            other_settings=[SEED],
            default_network=Network(2, 2.0, 0.3, "tanh"),
            example_links=[
                Link("±1 weights", "width?tab=weights&law=signs&depth=2"),
                Link("Cauchy weights", "width?tab=weights&law=stable&alpha=1&depth=2"),
            ],
        ),
        Tab(
            "bayes",
            "With data",
            build_bayesian_view,
            controls=[NOISE],
            other_settings=[WIDTH, POINTS, SEED],
            default_network=Network(2, 2.5, 1.0, "tanh"),
            example_links=[
                Link("The example of Matthews et al.", _MATTHEWS_POSTERIOR),
                Link("Edit the points", "regression?tab=fit"),
            ],
        ),
        Tab(
            "bottleneck",
            "Not a deep GP",
            build_bottleneck_view,
            controls=[BOTTLENECK, PROBE_1, PROBE_2],
            other_settings=[SEED],
            default_network=Network(3, 2.5, 0.3, "tanh"),
            example_links=[
                Link("One unit", "width?tab=bottleneck&bottleneck=1&depth=3"),
                Link("64 units", "width?tab=bottleneck&bottleneck=64&depth=3"),
            ],
        ),
    ],
    advanced=True,
)
