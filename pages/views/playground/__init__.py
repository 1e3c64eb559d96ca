"""Playground: an infinite and a finite network on two-class data, and why training still pays."""

from nngp_core import Network
from nngp_core.experiments import feature_learning
from pages.model.page import Page, Tab
from pages.model.settings import SEED
from pages.model.view import Link
from pages.views.playground import classification, features

_CLASSIFY_LINK = "playground?tab=classify"
_SPIRALS_LINK = f"{_CLASSIFY_LINK}&pattern=spirals&prediction=nngp"
_UNITS_LINK = f"{_SPIRALS_LINK}&depth=2&sigma_b=0.6&detail=units&training_step=1000&more=on"

PAGE = Page(
    "playground",
    "Playground",
    "What does an infinite network do with these points?",
    Network(2, 1.6, 0.6, "relu"),
    [
        Tab(
            "classify",
            "Two classes",
            classification.build_classification_view,
            controls=[
                classification.PATTERN,
                classification.BRUSH,
                classification.STEP,
                *classification.FURTHER_CONTROLS,
            ],
            other_settings=[classification.MORE, *classification.PAINTED, SEED],
            example_links=[
                Link("Paint your own", f"{_CLASSIFY_LINK}&pattern=painted&brush=blue"),
                Link("Where it is unsure", f"{_CLASSIFY_LINK}&prediction=sd&more=on"),
                Link("No hidden layer", f"{_SPIRALS_LINK}&depth=0"),
                Link("No biases", f"{_SPIRALS_LINK}&depth=2&sigma_b=0"),
                Link("What the units learn", f"{_UNITS_LINK}&width=8"),
                Link("Only two units", f"{_UNITS_LINK}&width=2"),
            ],
        ),
        Tab(
            "features",
            "Why train?",
            features.build_features_view,
            controls=[features.INPUT_COUNT, features.FEATURE_STEP],
            network_controls=(),
            get_network=lambda _: feature_learning.NETWORK,
            example_links=[
                Link("Before training", "playground?tab=features&feature_step=0"),
                Link("No irrelevant inputs", "playground?tab=features&inputs=2&feature_step=500"),
            ],
        ),
    ],
)
