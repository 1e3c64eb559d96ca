"""The whole argument in one picture, which the last step shows on request."""

from dataclasses import replace

from pages.model.figure import Figure
from pages.model.marks import Heatmap, Labels
from pages.model.setting_types import ChoiceSetting
from pages.model.state import State
from pages.model.view import Button, View
from pages.views.start.adding_data import build_adding_data_view
from pages.views.start.ellipses import OBSERVE, build_ellipses_view
from pages.views.start.many_networks import build_many_networks_view
from pages.views.start.widening import TAILS, build_widening_view

SUMMARY = ChoiceSetting("summary", "The whole argument", "off", {"off": "Off", "on": "On"})


def build_last_view(state: State) -> View:
    """Build the last step, or the summary, which takes one figure from each of four steps."""
    if state[SUMMARY] == "off":
        return build_adding_data_view(state)
    state, _ = state.apply({OBSERVE.name: "off", TAILS.name: "off"})
    parts = {
        "functions": ("Random functions →", build_many_networks_view),
        "histogram": ("Gaussian if wide →", build_widening_view),
        "kernel_table": ("Their kernel →", build_ellipses_view),
        "posterior": ("A prediction from data", build_adding_data_view),
    }
    figures = [
        _simplify_figure(figure, title)
        for name, (title, build_view) in parts.items()
        for figure in build_view(state).figures
        if figure.name == name
    ]
    return View(
        figures,
        answer="A wide random network is a Gaussian process, so its kernel predicts from data.",
        buttons=[Button("Back to the data", {SUMMARY.name: "off"})],
    )


def _simplify_figure(figure: Figure, title: str) -> Figure:
    """Return a square picture of the marks, without axes, legend or input."""
    marks = [replace(mark, legend=False) for mark in figure.marks if not isinstance(mark, Labels)]
    marks = [replace(mark, colorbar=False) if isinstance(mark, Heatmap) else mark for mark in marks]
    x, y = (replace(axis, visible=False) for axis in (figure.x, figure.y))
    return Figure(figure.name, title, marks, x, y, description=figure.description, aspect=1.0)
