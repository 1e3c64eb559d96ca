"""Start: from one random network to a Gaussian process in five steps."""

from functools import partial

from nngp_core import Network
from pages.model.page import Page, Tab
from pages.model.settings import PROBE_1, PROBE_2, SEED
from pages.model.view import Link
from pages.views.start.adding_data import DATA, DATA_NOISE
from pages.views.start.ellipses import OBSERVE, OBSERVED, build_ellipses_view
from pages.views.start.many_networks import COUNT, build_many_networks_view
from pages.views.start.one_network import build_one_network_view
from pages.views.start.story import INPUT, WIDTH
from pages.views.start.summary import SUMMARY, build_last_view
from pages.views.start.widening import TAILS, build_widening_view

# In the network of this seed no unit is 0 everywhere, so every box of the diagram has a curve.
NARROW_DEFAULTS = {"width": "4", "seed": "11", "x1": "-0.7", "x2": "1.3"}
WIDE_DEFAULTS = NARROW_DEFAULTS | {"width": "100"}

_create_step = partial(Tab, defaults=NARROW_DEFAULTS, is_step=True)

STEPS = [
    _create_step(
        "network",
        "One network",
        build_one_network_view,
        controls=[WIDTH, INPUT],
        other_settings=[SEED],
        example_links=[
            Link("Large weights", "?tab=network&sigma_w=1.8"),
            Link("Large biases", "?tab=network&sigma_b=1.5"),
            Link("No biases", "?tab=network&sigma_b=0"),
            Link("Smooth units", "?tab=network&activation=tanh"),
        ],
    ),
    _create_step(
        "many",
        "Many networks",
        build_many_networks_view,
        controls=[COUNT, INPUT],
        other_settings=[SEED, WIDTH],
        example_links=[
            Link("Large weights", "?tab=many&sigma_w=1.8"),
            Link("Large biases", "?tab=many&sigma_b=1.2"),
            Link("No biases", "?tab=many&sigma_b=0"),
        ],
    ),
    _create_step(
        "widen",
        "Widen",
        build_widening_view,
        controls=[WIDTH],
        other_settings=[SEED, INPUT, TAILS],
        example_links=[
            Link("One unit", "?tab=widen&width=1"),
            Link("30 units", "?tab=widen&width=30"),
            Link("Ten layers need more width", "?tab=widen&depth=10&width=30"),
            Link("Magnify the tails", "?tab=widen&tails=on"),
        ],
    ),
    _create_step(
        "kernel",
        "The kernel",
        build_ellipses_view,
        controls=[WIDTH, OBSERVED, PROBE_1, PROBE_2],
        other_settings=[SEED, OBSERVE],
        defaults=WIDE_DEFAULTS,
        example_links=[
            Link("Close inputs", "?tab=kernel&x1=0.9&x2=1.3"),
            Link("Large biases", "?tab=kernel&sigma_b=1.5"),
            Link("Smooth units", "?tab=kernel&activation=tanh"),
            Link("See one output, predict the other", "?tab=kernel&observe=on&x1=0.7&x2=1.3"),
        ],
    ),
    _create_step(
        "data",
        "Add data",
        build_last_view,
        controls=[DATA_NOISE, INPUT],
        other_settings=[SEED, DATA, SUMMARY],
        defaults=WIDE_DEFAULTS | {INPUT.name: "0"},
        example_links=[
            Link("The whole argument", "?tab=data&summary=on"),
            Link("Look inside the kernel", "kernel"),
            Link("Fit your own data", "regression"),
            Link("Read handwritten digits", "uncertainty"),
            Link("Classify points", "playground"),
        ],
    ),
]

PAGE = Page(
    "",
    "Start",
    "Why is a wide neural network a Gaussian process?",
    Network(2, 1.5, 0.5, "relu"),
    STEPS,
)
