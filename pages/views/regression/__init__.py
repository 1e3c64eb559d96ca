"""Regression: the posterior in one dimension."""

from nngp_core import Network
from pages.model.page import Page, Tab
from pages.model.settings import NOISE, POINTS, SEED
from pages.model.view import Link
from pages.views.regression.own_data import build_own_data_view
from pages.views.regression.points import (
    COMPARE,
    LENGTH,
    STAGE,
    build_evidence_view,
    build_fit_view,
)
from pages.views.regression.upload import UPLOAD_SETTINGS

_FIT = "regression?tab=fit&sigma_b=0.3"

PAGE = Page(
    "regression",
    "Regression",
    "What does the network believe after seeing data?",
    Network(3, 2.5, 0.3, "tanh"),
    [
        Tab(
            "fit",
            "Fit",
            build_fit_view,
            controls=[STAGE, NOISE, COMPARE],
            other_settings=[POINTS, LENGTH, SEED],
            example_links=[
                Link("A stiff ReLU prior", f"{_FIT}&activation=relu&sigma_w=1.4&depth=3"),
                Link("Rough functions", f"{_FIT}&activation=tanh&sigma_w=4&depth=8"),
                Link("No noise", "regression?tab=fit&stage=posterior&noise=0"),
            ],
        ),
        Tab(
            "evidence",
            "Tuning by evidence",
            build_evidence_view,
            controls=[NOISE],
            example_links=[
                Link("One hidden layer", "regression?tab=evidence&depth=1"),
                Link("A sine activation", "regression?tab=evidence&activation=sin&depth=1"),
            ],
        ),
        Tab(
            "data",
            "Your data",
            build_own_data_view,
            other_settings=UPLOAD_SETTINGS,
            default_network=Network(3, 1.4, 1.0, "relu"),
            example_links=[
                Link("Smooth", "regression?tab=data&depth=1&activation=erf&sigma_w=1.4&sigma_b=1"),
                Link("Straight lines only", "regression?tab=data&depth=0"),
            ],
        ),
    ],
)
