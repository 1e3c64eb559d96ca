"""Kernel: the covariance of the infinitely wide network's outputs."""

from nngp_core import Network
from pages.model.page import Page, Tab
from pages.model.settings import SEED, WIDTH
from pages.model.view import Link
from pages.views.common.datasets import add_dataset_guard
from pages.views.kernel.domains import POSITION_SETTINGS
from pages.views.kernel.finite import build_finite_view
from pages.views.kernel.layers import LAYER, build_layers_view
from pages.views.kernel.matrix import DOMAIN, SHOW
from pages.views.kernel.pair import DETAIL, build_pair_view

_START_INPUTS = {"x1": "-0.7", "x2": "1.3"}
_RELU = "activation=relu&sigma_w_squared=1.6&sigma_b_squared=0.1"
_CELL = "kernel?tab=pair&detail=cell"
_LINE = f"{_CELL}&domain=line&show=correlation"
_CHAOS = "activation=tanh&sigma_w=4&sigma_b_squared=0.1&depth=30"
_OPPOSITE = "domain=circle&angle1=90&angle2=270&depth=3&layer=1"
_BY_HAND = "domain=line&x1=0.5&x2=1&activation=linear&sigma_w=1&sigma_b=1&depth=3&layer=1"
_PAPER_FIGURE = "detail=row&domain=circle&angle1=0&angle2=180&show=covariance&depth=9"

PAGE = Page(
    "kernel",
    "Kernel",
    "Which inputs does the network treat alike?",
    Network(3, 1.6**0.5, 0.1**0.5, "relu"),
    [
        Tab(
            "pair",
            "Pick a pair",
            add_dataset_guard(build_pair_view, "kernel", DOMAIN, uses_train=False),
            controls=[DOMAIN, *POSITION_SETTINGS, SHOW],
            other_settings=[DETAIL, SEED],
            defaults=_START_INPUTS,
            example_links=[
                Link("No hidden layer", f"{_LINE}&{_RELU}&depth=0"),
                Link("Thirty layers", f"{_LINE}&{_RELU}&depth=30"),
                Link("Chaos", f"{_LINE}&{_CHAOS}"),
                Link("Digits", f"{_CELL}&domain=mnist&{_RELU}&depth=3"),
                Link("One input against all", "kernel?tab=pair&detail=row"),
                Link("The paper’s figure", f"kernel?tab=pair&{_PAPER_FIGURE}&{_RELU}"),
            ],
        ),
        Tab(
            "layers",
            "Layer by layer",
            add_dataset_guard(build_layers_view, "kernel", DOMAIN, uses_train=False),
            controls=[DOMAIN, *POSITION_SETTINGS],
            other_settings=[LAYER, SHOW],
            defaults=_START_INPUTS,
            example_links=[
                Link("Opposite inputs", f"kernel?tab=layers&{_OPPOSITE}&{_RELU}"),
                Link("Twenty layers", "kernel?tab=layers&depth=20&layer=20"),
                Link("Easy by hand", f"kernel?tab=layers&{_BY_HAND}"),
            ],
        ),
        Tab(
            "finite",
            "A finite network",
            add_dataset_guard(build_finite_view, "kernel", DOMAIN, uses_train=False),
            controls=[DOMAIN, SHOW, WIDTH],
            other_settings=[SEED],
            defaults=_START_INPUTS,
            example_links=[
                Link("Width 100", "kernel?tab=finite&width=100"),
                Link("Width 10,000", "kernel?tab=finite&width=10000"),
            ],
        ),
    ],
)
