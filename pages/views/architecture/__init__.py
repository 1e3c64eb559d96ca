"""Architecture: residual connections, layer norm, convolution and attention."""

from nngp_core import Network
from nngp_core.experiments.shifted_digits import RECORDED_NETWORK, build_network
from pages.model.page import Page, Tab
from pages.model.settings import SEED, SIGMA_W
from pages.model.view import Link
from pages.views.architecture.attention import HEADS, build_attention_view
from pages.views.architecture.convolution import DIGIT, SHIFT, build_convolution_view
from pages.views.architecture.residual import (
    ADDITION,
    RESIDUAL_SCALE,
    build_residual_view,
    get_modified_network,
)

PAGE = Page(
    "architecture",
    "Architecture",
    "Does it hold for modern networks?",
    Network(16, 2.0, 0.3, "relu"),
    [
        Tab(
            "residual",
            "Residual and layer norm",
            build_residual_view,
            controls=[ADDITION, RESIDUAL_SCALE],
            get_network=get_modified_network,
            example_links=[
                Link("Layer norm alone", "architecture?tab=residual&addition=norm&depth=16"),
                Link(
                    "Full-size branches",
                    "architecture?tab=residual&addition=both&residual_scale=1&depth=16",
                ),
                Link("Depth 100", "architecture?tab=residual&depth=100"),
            ],
        ),
        Tab(
            "convolution",
            "Convolution",
            build_convolution_view,
            controls=[SHIFT, DIGIT],
            default_network=RECORDED_NETWORK,
            get_network=lambda state: build_network(state.network, "pool"),
            example_links=[
                Link("A thin digit", "architecture?tab=convolution&digit=1"),
                Link("A shift of 6 pixels", "architecture?tab=convolution&shift=6"),
            ],
        ),
        Tab(
            "attention",
            "Attention",
            build_attention_view,
            controls=[HEADS],
            other_settings=[SEED],
            network_controls=[SIGMA_W],
            default_network=Network(sigma_w=1.4),
            example_links=[
                Link("32 heads", "architecture?tab=attention&heads=32&sigma_w=1.4"),
                Link("Even attention", "architecture?tab=attention&heads=1&sigma_w=0.5"),
                Link("Attention on one token", "architecture?tab=attention&heads=1&sigma_w=4"),
            ],
        ),
    ],
    advanced=True,
)
