"""Training: real networks, beside what infinite width predicts."""

from nngp_core import Network
from pages.model.page import Page, Tab
from pages.model.settings import DATASET, SEED, TRAIN
from pages.model.view import Link
from pages.views.common.datasets import add_dataset_guard
from pages.views.training import curves, images

_WIDTH = curves.TRAINED_WIDTH.default
_TRAINED_LINK = "training?tab=watch&time=100&width={}&method={}"
_CUSTOM_LINK = _TRAINED_LINK.format(_WIDTH, "custom") + "&step_size={}&optimiser={}&layers={}"

PAGE = Page(
    "training",
    "Training",
    "Does a trained network become the Gaussian process?",
    Network(2, 2.5, 0.8, "tanh"),
    [
        Tab(
            "watch",
            "Watch them train",
            curves.build_curves_view,
            controls=[curves.TIME, curves.TRAINED_WIDTH, curves.METHOD, *curves.CUSTOM_SETTINGS],
            other_settings=[SEED],
            defaults={curves.TIME.name: "0"},
            infer_settings=curves.infer_method,
            example_links=[
                Link("After training", _TRAINED_LINK.format(_WIDTH, "standard")),
                Link("Narrow networks", _TRAINED_LINK.format(4, "standard")),
                Link("Only the last layer", _CUSTOM_LINK.format(1, "sgd", "last")),
                Link("Adam", _CUSTOM_LINK.format(1, "adam", "all")),
                Link("Too large a step", _CUSTOM_LINK.format(3, "sgd", "last")),
            ],
        ),
        Tab(
            "images",
            "On images",
            add_dataset_guard(images.build_images_view, "training"),
            controls=[DATASET, TRAIN, images.MAX_WIDTH, images.IMAGE_OPTIMISER],
            other_settings=[images.RUN],
            default_network=Network(2, 1.4, 0.3, "relu"),
            example_links=[
                Link("Plain gradient steps", "training?tab=images&image_optimiser=sgd"),
                Link("Only 100 images", "training?tab=images&train=100"),
            ],
        ),
    ],
    advanced=True,
)
