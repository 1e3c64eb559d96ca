"""All pages, in the order of the menu."""

from pages.model.page import Pages
from pages.views import (
    architecture,
    depth,
    kernel,
    paper,
    playground,
    prior,
    regression,
    start,
    training,
    uncertainty,
    width,
)

_BASIC = (start, kernel, prior, regression, uncertainty, playground)
_ADVANCED = (depth, width, architecture, training, paper)
PAGES: Pages = {module.PAGE.path: module.PAGE for module in (*_BASIC, *_ADVANCED)}
