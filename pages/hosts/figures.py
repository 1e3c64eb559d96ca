"""The host behind `nngp_core.figures`: it evaluates finished views in the calling thread."""

import os
import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, override

import numpy as np

from nngp_core import InputError
from nngp_core.runtime.parallel import single_threaded_blas
from pages.model.arguments import find_page, get_page_name, parse_arguments
from pages.model.context import HostLimits, RenderContext, Upload
from pages.model.jobs import Cost, Job, JobClient, JobRequest, ResultPending
from pages.model.links import Query
from pages.model.migration import open_link
from pages.model.page import TAB, Page
from pages.model.settings import DOWNLOAD, FIGURE
from pages.model.state import State
from pages.model.view import Alert, Button, View
from pages.render.axes import Json
from pages.render.downloads import format_rows
from pages.render.plotly_figure import build_plotly_figure, format_subtitle
from pages.render.plotly_traces import Theme
from pages.scheduler.base import InlineScheduler
from pages.session.evaluation import ViewEvaluator, list_tab_names
from pages.views.catalog import PAGES
from pages.views.regression.upload import validate_selection

TABLE_PAGE, TABLE_TAB = "regression", "data"

scheduler = InlineScheduler()  # all calls share its results


@dataclass
class _BlockingClient(JobClient):
    """Returns only finished results, also of a job that another thread runs."""

    max_cost: Cost = Cost.DOWNLOAD  # a job above it is always pending

    @override
    def _get_value(self, request: JobRequest, wait: bool, count: float = 1) -> Any:
        if request.cost > self.max_cost or not count:
            raise ResultPending
        job = self.scheduler.subscribe(request, self.subscriber)
        while not job.finished:
            self.scheduler.wait(job, 1.0)
        if job.error:
            raise job.error
        return job.value


def build_figure_json(
    page_name: str, figure_name: str | None, table: object, values: Mapping[str, object]
) -> Json:
    """Return the figure that the arguments of `build_figure` select, in Plotly's schema."""
    page, upload = find_page(PAGES, page_name), None if table is None else _create_upload(table)
    values = {**({TAB: TABLE_TAB} if upload else {}), **values, FIGURE.name: figure_name or ""}
    has_table = page.path == TABLE_PAGE and values.get(TAB) == TABLE_TAB
    if upload and not has_table:
        raise InputError(f"table needs the page {TABLE_PAGE!r} and the tab {TABLE_TAB!r}")
    path, query = parse_arguments(PAGES, page, values, allows_private=True)
    jobs = _BlockingClient(scheduler, object(), deadline=0.0)
    try:
        with single_threaded_blas():  # as on the server
            page, state, view = _find_view(path, query, RenderContext(jobs, HostLimits(), upload))
            if has_table:
                validate_selection(state)
    finally:
        scheduler.retain(jobs.subscriber, ())
        if upload:
            scheduler.discard(upload.token)
    for text in (*view.warnings, *_list_alerts(view)):
        warnings.warn(text.replace("**", ""), stacklevel=3)
    figure = next(figure for figure in view.figures if state[FIGURE] in ("", figure.name))
    return build_plotly_figure(figure, Theme(), format_subtitle(page, state, view))


def find_figure(path: str, query: Query) -> tuple[Page, State]:
    """Return the page and state that have the query's figure, or raise InputError."""
    jobs = _BlockingClient(scheduler, object(), deadline=0.0)
    try:
        return _find_view(path, query, RenderContext(jobs, HostLimits()))[:2]
    finally:
        scheduler.retain(jobs.subscriber, ())


def compute_result(function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    """Return a copy of the final value of `function(*args)`, which views then find cached."""
    request = JobRequest(function, tuple(map(_make_hashable, args)))
    if (value := scheduler.get_cached(request)) is None:
        with single_threaded_blas():
            value = function(*request.args)
            if isinstance(value, Iterator):
                *_, value = value
        scheduler.finish(Job(request, value=value))
    return deepcopy(value)


def _make_hashable(value: Any) -> Hashable:
    is_sequence = isinstance(value, list) or (isinstance(value, np.ndarray) and value.ndim)
    return tuple(map(_make_hashable, value)) if is_sequence else value


def _find_view(path: str, query: Query, context: RenderContext) -> tuple[Page, State, View]:
    """Return the view that has the query's figure. Without a tab, search those of the page."""
    is_search = query[FIGURE.name] and TAB not in query
    tabs = [{TAB: name} for name in list_tab_names(PAGES, path)] if is_search else [{}]
    probe = _BlockingClient(scheduler, context.jobs.subscriber, 0.0, max_cost=Cost.MEDIUM)
    names: list[str] = []
    errors: list[InputError] = []
    # The first pass skips the tabs that need a heavy job.
    for jobs in (probe, context.jobs) if is_search else (context.jobs,):
        for tab in tabs:
            page, state, _ = open_link(PAGES, path, {**query, **tab})
            private = {k: v for k, v in query.items() if PAGES[path].settings[k].private}
            state = state.apply(private)[0].with_context(context)
            try:
                view = _evaluate_view(page, state.with_context(replace(context, jobs=jobs)))
            except ResultPending:
                continue
            except InputError as error:
                errors.append(error)
                continue
            if state[FIGURE] in ("", *(figure.name for figure in view.figures)):
                return page, state, _evaluate_view(page, state) if jobs is probe else view
            names += [figure.name for figure in view.figures if page.path == path]
    if errors:
        raise errors[0]
    raise InputError(
        f"figure must be one of {', '.join(dict.fromkeys(names))} at these settings of the page "
        f"{get_page_name(PAGES[path])!r}, not {query[FIGURE.name]!r}"
    )


def _evaluate_view(page: Page, state: State) -> View:
    """Raise InputError with the view's alert if it has no figure."""
    view = ViewEvaluator().build_view(page, state)
    if not view.figures:
        can_download = any(isinstance(b, Button) and DOWNLOAD.name in b.changes for b in view.panel)
        remedy = ["Run `nngp fetch cifar10`."] if can_download else []
        raise InputError(" ".join([*_list_alerts(view), *remedy]))
    return view


def _list_alerts(view: View) -> list[str]:
    return [element.text for element in view.panel if isinstance(element, Alert)]


def _create_upload(table: Any) -> Upload:
    if isinstance(table, bytes):
        return Upload("table", table)
    if isinstance(table, str | os.PathLike):
        try:
            return Upload(Path(table).name, Path(table).read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(f"table is not the path of a readable file: {error!s:.200}") from None
    if hasattr(table, "columns"):  # a data frame
        rows = zip(*(table[name] for name in table.columns), strict=True)
        return Upload("table", format_rows([table.columns, *rows]).encode())
    with suppress(TypeError, ValueError):
        if (points := np.asarray(table, float)).shape[1:] == (2,):
            return Upload("table", format_rows([["x", "y"], *points.tolist()]).encode())
    raise InputError(
        f"table must be a path, a file's bytes, a data frame or (x, y) pairs, not {table!r:.80}"
    )
