"""Evaluate views without a browser."""

import re
from importlib import import_module
from unittest.mock import patch

import numpy as np
import plotly.graph_objects as go
from numpy.testing import assert_allclose

from pages.model.context import HostLimits, RenderContext
from pages.model.jobs import JobClient
from pages.model.links import split_link
from pages.model.marks import Heatmap
from pages.model.migration import migrate_link
from pages.model.snippet import add_snippet_ending
from pages.render.figures import build_figure_parts
from pages.render.plotly_figure import build_plotly_figure
from pages.render.plotly_traces import Theme
from pages.scheduler.base import InlineScheduler

SCHEDULER = InlineScheduler()


def evaluate_link(link, *, changes=None, upload=None, dragging=False, limits=None, scheduler=None):
    """Return the finished view at `link`, after `changes`, which may set private settings."""
    path, query = migrate_link(*split_link(link))
    page = import_module(f"pages.views.{path or 'start'}").PAGE
    state, link_errors = page.open(query)
    state, change_errors = state.apply(changes or {})
    assert link_errors + change_errors == []
    scheduler = scheduler or SCHEDULER
    jobs = JobClient(scheduler, "test", deadline=0.0)
    context = RenderContext(jobs, limits or HostLimits(), upload, dragging)
    try:
        view = page.get_tab(state).build_view(state.with_context(context))
    finally:
        scheduler.retain("test", jobs.pending)
    for figure in view.figures:
        build_figure_parts(figure)
    return add_snippet_ending(page, state, view)


def get_figure(view, name):
    return {figure.name: figure for figure in view.figures}[name]


def get_mark(view, figure_name, mark_name):
    return {mark.name: mark for mark in get_figure(view, figure_name).marks}[mark_name]


def get_readout(view, label):
    return {readout.label: readout for readout in view.readouts}[label]


def run_snippet(code):
    """Execute a snippet with an empty cache. Return its variables, and its figures as `shown`."""
    shown = []
    variables = {}
    with (
        patch("pages.hosts.figures.scheduler", InlineScheduler()),
        patch.object(go.Figure, "show", lambda figure: shown.append(figure)),
    ):
        exec(code, variables)
    return variables | {"shown": shown}


def check_plotly_figure(actual, figure):
    """Check that `actual` has the traces, axes and title of the screen's `figure`."""
    expected = go.Figure(build_plotly_figure(figure, Theme()))
    assert actual.layout.title.text == expected.layout.title.text
    assert actual.layout.xaxis.title == expected.layout.xaxis.title
    assert actual.layout.yaxis.title == expected.layout.yaxis.title
    assert [trace.name for trace in actual.data] == [trace.name for trace in expected.data]
    for trace, expected_trace in zip(actual.data, expected.data, strict=True):
        key = "z" if trace.type == "heatmap" else "y"
        assert_allclose(trace[key], expected_trace[key], 1e-6, 1e-9, err_msg=trace.name)


def check_snippet(view, **mark_names):
    """Check that the snippet's variable of each figure's name holds the values of the named mark.

    Every figure needs a keyword. It is a mark's name, for its y (a heatmap's z), or a pair of that
    name and an attribute. None exempts a figure that shows nothing computed. The snippet must also
    draw each figure.
    """
    assert mark_names.keys() == {figure.name for figure in view.figures}
    variables = run_snippet(view.code)
    for actual, figure in zip(variables["shown"], view.figures, strict=True):
        check_plotly_figure(actual, figure)
    for figure_name, mark_name in mark_names.items():
        if mark_name is None:
            continue
        name, attribute = mark_name if isinstance(mark_name, tuple) else (mark_name, None)
        mark = get_mark(view, figure_name, name)
        expected = np.ravel(getattr(mark, attribute or ("z" if isinstance(mark, Heatmap) else "y")))
        assert_allclose(np.ravel(variables[figure_name]), expected, 1e-6, 1e-9, err_msg=figure_name)


def read_terms(equation):
    """Return the numbers shown below each term of `equation`, by the term's meaning."""
    terms = (term for term in equation.terms if not isinstance(term, str))
    return {
        term.meaning: np.array(re.findall(r"-?[\d.]+", term.value.replace("−", "-")), float)
        for term in terms
    }
