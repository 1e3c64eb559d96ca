"""Uncertainty: what the predictive variance says about error, on real images."""

from nngp_core.experiments.reproduce import CORRELATION_NETWORK
from pages.model.page import Page, Tab
from pages.model.settings import DATASET, SEED, TEST, TRAIN
from pages.model.view import Link
from pages.views.common.datasets import add_dataset_guard
from pages.views.uncertainty.decisions import build_failure_view, build_labelling_view
from pages.views.uncertainty.drawing import (
    EXAMPLE_TWO,
    ROTATION,
    SPECKLE,
    STROKES,
    build_drawing_view,
)
from pages.views.uncertainty.evaluation import NOISE_SHARE
from pages.views.uncertainty.evidence import build_evidence_view
from pages.views.uncertainty.examples import BRUSH, GROUPING, build_examples_view

PATH = "uncertainty"
PAPER_FIGURE = (
    "grouping=bins&activation=relu&depth=3&sigma_w_squared=2&sigma_b_squared=0.2"
    "&dataset=mnist&train=1000&test=10000&noise_share=0"
)
TANH = "activation=tanh&depth=3"
CHAOTIC_TANH = "grouping=bins&activation=tanh&depth=50&sigma_w=3&sigma_b=0.3"


def _build_links(tab: str, queries: dict[str, str]) -> list[Link]:
    return [Link(label, f"{PATH}?tab={tab}&{query}") for label, query in queries.items()]


PAGE = Page(
    PATH,
    "Uncertainty",
    "Does the GP know when it is wrong?",
    CORRELATION_NETWORK,
    [
        Tab(
            "examples",
            "Sure and unsure",
            add_dataset_guard(build_examples_view, PATH),
            controls=[GROUPING, DATASET, TRAIN],
            other_settings=[BRUSH, TEST, NOISE_SHARE],
            defaults={TEST.name: "500"},
            example_links=_build_links(
                "examples",
                {
                    "Only 100 training images": "train=100",
                    "The paper’s figure": PAPER_FIGURE,
                    "Deep, chaotic tanh": CHAOTIC_TANH,
                },
            ),
        ),
        Tab(
            "failure",
            "Predicting failure",
            add_dataset_guard(build_failure_view, PATH),
            controls=[DATASET, TRAIN, TEST, NOISE_SHARE],
            example_links=_build_links(
                "failure",
                {"tanh": TANH, "A small prior": "activation=relu&depth=3&sigma_w=1&sigma_b=0.1"},
            ),
        ),
        Tab(
            "labelling",
            "What to label",
            add_dataset_guard(build_labelling_view, PATH, uses_train=False),
            controls=[DATASET],
            example_links=_build_links("labelling", {"tanh": TANH, "A linear model": "depth=0"}),
        ),
        Tab(
            "draw",
            "Draw a digit",
            add_dataset_guard(build_drawing_view, PATH, dataset=None),
            controls=[TRAIN, ROTATION, SPECKLE],
            other_settings=[STROKES, SEED],
            example_links=_build_links(
                "draw",
                {
                    "A two on its side": f"strokes={EXAMPLE_TWO}&rotation=90&speckle=0",
                    "A two with heavy noise": f"strokes={EXAMPLE_TWO}&rotation=0&speckle=0.5",
                },
            ),
        ),
        Tab(
            "evidence",
            "Tuning by evidence",
            add_dataset_guard(build_evidence_view, PATH, uses_train=False),
            controls=[DATASET, TRAIN, NOISE_SHARE],
            example_links=_build_links(
                "evidence",
                {"tanh": TANH, "Twenty tanh layers": "activation=tanh&depth=20"},
            ),
        ),
    ],
)
