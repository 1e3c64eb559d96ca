"""Depth: order, chaos, and the line between them."""

from dataclasses import replace

from nngp_core import Network
from pages.model.page import Page, Tab
from pages.model.settings import ACTIVATION, DATASET, SEED, SIGMA_B, SIGMA_W, WIDTH
from pages.model.view import Link
from pages.views.common.datasets import add_dataset_guard
from pages.views.depth.accuracy import build_accuracy_view
from pages.views.depth.flattening import LAYER, build_flattening_view
from pages.views.depth.phases import COSINE, build_phases_view
from pages.views.depth.spectrum import build_spectrum_view

_WITHOUT_DEPTH = (SIGMA_W, SIGMA_B, ACTIVATION)
_TANH = "activation=tanh&sigma_b=0.3"
_FLAT_TANH = "depth?tab=flat&activation=tanh&sigma_b=0.05&layer=20"

PAGE = Page(
    "depth",
    "Depth",
    "Why do deep kernels go flat?",
    Network(30, 2.0, 0.3, "tanh"),
    [
        Tab(
            "flat",
            "Going flat",
            build_flattening_view,
            controls=[LAYER],
            network_controls=_WITHOUT_DEPTH,
            default_network=Network(30, 2.0, 0.05, "tanh"),
            get_network=lambda state: replace(state.network, depth=state[LAYER]),
            example_links=[
                Link("Order", f"{_FLAT_TANH}&sigma_w=0.7"),
                Link("The edge", f"{_FLAT_TANH}&sigma_w=1.12"),
                Link("Chaos", f"{_FLAT_TANH}&sigma_w=3.4"),
                Link("ReLU has no chaos", "depth?tab=flat&activation=relu&sigma_w=3.4&layer=20"),
                Link("Before any hidden layer", "depth?tab=flat&layer=0"),
            ],
        ),
        Tab(
            "phases",
            "Order and chaos",
            build_phases_view,
            controls=[COSINE, replace(WIDTH, default=100)],
            other_settings=[SEED],
            example_links=[
                Link("Order", f"depth?tab=phases&{_TANH}&sigma_w=1&depth=30"),
                Link("The edge", f"depth?tab=phases&{_TANH}&sigma_w=1.3956&depth=30"),
                Link("Chaos", f"depth?tab=phases&{_TANH}&sigma_w=3&depth=30"),
                Link("ReLU has no chaos", "depth?tab=phases&activation=relu&sigma_w=4&depth=100"),
            ],
        ),
        Tab(
            "accuracy",
            "Accuracy over the plane",
            add_dataset_guard(build_accuracy_view, "depth", uses_train=False),
            controls=[DATASET],
            network_controls=_WITHOUT_DEPTH,
            example_links=[
                Link("ReLU", "depth?tab=accuracy&activation=relu"),
                Link("erf", "depth?tab=accuracy&activation=erf"),
            ],
        ),
        Tab(
            "spectrum",
            "Eigenvalues",
            add_dataset_guard(build_spectrum_view, "depth", uses_train=False),
            controls=[DATASET],
            example_links=[
                Link("Order", f"depth?tab=spectrum&{_TANH}&sigma_w=1&depth=60"),
                Link("Chaos", f"depth?tab=spectrum&{_TANH}&sigma_w=4&depth=60"),
            ],
        ),
    ],
    advanced=True,
)
