from pathlib import Path

import numpy as np
import pytest

from nngp_core import Network, kernel
from nngp_core.arrays import correlation
from nngp_core.data.images import load
from nngp_core.figures import build_figure
from nngp_core.grids import on_circle
from pages.model.lessons.parser import parse_lesson
from pages.model.links import build_link, split_link
from pages.model.migration import migrate_readout, open_link
from pages.model.view import TextTable
from pages.scheduler.base import InlineScheduler
from pages.views.catalog import PAGES
from pages.views.kernel import PAGE, matrix, pair
from tests.support.session import Client
from tests.support.views import (
    check_snippet,
    get_figure,
    get_mark,
    get_readout,
    read_terms,
    run_snippet,
)

FLAT = "activation=erf&sigma_w=1&sigma_b=0.5&depth=30"
CIRCLE = on_circle(np.linspace(0, 2 * np.pi, 101))


def get_heatmap(view):
    return view.figures[0].marks[0]


def get_bar_labels(view):
    marks = [mark for figure in view.figures for mark in figure.marks]
    return [mark.text[0] for mark in marks if mark.name == "value"]


@pytest.fixture(params=["", "domain=circle&angle1=33&show=covariance", "domain=mnist&image1=99"])
def input_query(request):
    return request.param


def test_cell_snippet(show, input_query):
    view = show(f"kernel?{input_query}")
    check_snippet(view, heatmap=get_heatmap(view).name, draws="draws", pair="networks")


def test_row_snippet(show, input_query):
    view = show(f"kernel?detail=row&{input_query}")
    check_snippet(view, heatmap=get_heatmap(view).name, slice="layer 3")


def test_finite_snippet(show, input_query):
    view = show(f"kernel?tab=finite&{input_query}")
    check_snippet(view, empirical=get_heatmap(view).name, limit=get_heatmap(view).name)


@pytest.mark.parametrize(
    ("query", "source_mark"),
    [
        ("activation=tanh&layer=2", "units"),
        ("layer=0", None),
        ("domain=mnist", "units"),
        ("x1=-1", "units"),
    ],
)
def test_layers_snippet(show, query, source_mark):
    view = show(f"kernel?tab=layers&{query}")
    check_snippet(view, heatmap="correlation", cloud=source_mark, activated=None, ellipse=None)
    variables = run_snippet(view.code)
    # The activations are split between two marks, and the ellipse is a contour of its variable.
    drawn = [get_mark(view, "activated", name).x for name in ("product ≥ 0", "product < 0")]
    expected = np.sort(variables["activated"][:, 0])
    np.testing.assert_allclose(np.sort(np.concatenate(drawn)), expected, atol=1e-6)
    ellipse = get_mark(view, "ellipse", "ellipse")
    points = np.array([ellipse.x[0][:-1], ellipse.y[0][:-1]])
    np.testing.assert_allclose(2 * np.cov(points, bias=True), variables["ellipse"], atol=1e-6)


@pytest.mark.parametrize("tab", ["pair", "layers", "finite"])
def test_default_inputs_match_start(tab):
    state, start = PAGE.open({"tab": tab})[0], PAGES[""].open({"tab": "kernel"})[0]
    assert state.values["domain"] == "line"
    assert [state.values[name] for name in ("x1", "x2")] == [start.values["x1"], start.values["x2"]]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("row=10", {"domain": "circle", "angle1": 36, "angle2": 180}),
        ("tab=layers&column=28&x1=1", {"domain": "circle", "angle1": 90, "angle2": 100.8}),
        ("tab=pair&domain=line&row=10&column=80&x1=0.5&x2=1", {"x1": -1.6, "x2": 1.2}),
        ("tab=layers&domain=line&row=10&column=80&x1=0.5&x2=1", {"x1": -1.6, "x2": 1.2}),
        ("tab=layers&domain=line&row=10&column=80&x1=2&x2=1", {"x1": 2, "x2": 1}),
        ("domain=line&row=0", {"x1": -2, "x2": 0}),
        ("domain=mnist&row=31&column=100", {"image1": 31, "image2": 99}),
    ],
)
def test_row_and_column_migrate(query, expected):
    _, state, _ = open_link(PAGES, *split_link(f"kernel?{query}"))
    assert {name: state.values[name] for name in expected} == expected


def test_invalid_row_is_reported():
    _, _, messages = open_link(PAGES, "kernel", {"row": "first"})
    assert "not “first”" in messages[0]


def test_build_figure_accepts_row_and_column():
    (cell,) = build_figure("kernel", row=10, column=75).select_traces({"name": "cell"})
    assert (cell.x[0], cell.y[0]) == (36, 270)


def parse_steps(text):
    return parse_lesson(text, PAGES, lambda _, message: pytest.fail(message)).steps


@pytest.mark.parametrize(
    ("name", "index", "is_revealed", "expected"),
    [
        ("3-recursion", 0, False, "**−0.88**"),
        ("3-recursion", 1, True, "**0.08**"),
        ("3-recursion", 2, False, "−1.5 into **0.117**"),
        ("3-recursion", 3, True, "**0.93**"),
        ("6-depth", 1, True, "**0.07**"),
    ],
)
def test_released_lesson_shows_quoted_value(show, name, index, is_revealed, expected):
    path = Path(__file__).parents[2] / "released" / "0.2.0" / "lessons" / f"{name}.md"
    query = parse_steps(path.read_text("utf-8"))[index].build_query(is_revealed=is_revealed)
    assert expected in show(build_link("kernel", query)).answer


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("tab=pair", {"domain": "circle", "angle1": 90, "angle2": 180}),
        ("tab=pair&domain=line", {"x1": -1, "x2": 0}),
        ("tab=finite", {"domain": "circle"}),
        ("tab=layers", {"domain": "circle"}),
        ("tab=layers&x1=2", {"domain": "line", "x1": 2, "x2": 1}),
        ("tab=pair&row=5\nvary: row from 5 to 6", {"domain": "circle"}),
        (
            "tab=layers&row=3\npredict: Why?\ncheck: Last layer’s K(x₁, x₂) within 0.1",
            {"domain": "line", "x1": 0.5, "x2": 1},
        ),
    ],
)
def test_lesson_link_keeps_released_defaults(fields, expected):
    (step,) = parse_steps(f"# Title\n## Step\nlink: /kernel?{fields}")
    _, state, _ = open_link(PAGES, "kernel", step.build_query())
    assert {name: state.values[name] for name in expected} == expected


@pytest.mark.parametrize("tab", ["pair", "layers", "finite"])
@pytest.mark.parametrize("query", ["domain=circle", "depth=0", "show=covariance", FLAT])
def test_white_is_zero(show, tab, query):
    heatmap = get_heatmap(show(f"kernel?tab={tab}&{query}"))
    stops = np.linspace(*heatmap.limits, len(heatmap.scale))
    assert stops[heatmap.scale.index("#f5f5f2")] == 0


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", "inputs on the same side of 0 alike"),
        ("domain=circle", "nearby inputs alike"),
        ("depth=30", "all inputs"),
        (FLAT, "ordered"),
        ("activation=tanh&sigma_w=4&depth=30", "even nearby inputs as different"),
        ("domain=mnist", "Images of one class"),
        ("domain=mnist&activation=tanh&sigma_w=4&depth=100", "hardly tells the classes apart"),
        ("depth=0&x1=-1&x2=1", f"opposite directions: their correlation is **−{1.5 / 1.7:.2f}"),
        ("depth=1&x1=-1&x2=1", "unrelated"),
        ("depth=0&x1=0.33&x2=1&show=covariance", f"covariance is **{0.1 + 1.6 * 0.33:.3g}**"),
        ("x1=0.3&x2=0.3", "one input"),
        ("x2=0&sigma_b=0", "x₂ = 0 is always 0"),
        ("domain=circle&angle1=45", "x₁ = 45° and x₂ = 180°"),
        ("domain=mnist&image1=0&image2=99", "image 0 (digit 0) and x₂ = image 99 (digit 9)"),
        ("detail=row&domain=mnist", "within a class"),
        ("tab=finite&depth=0", "the two are equal"),
    ],
)
def test_answer(show, query, expected):
    assert expected in show(f"kernel?{query}").answer


@pytest.mark.parametrize("tab", ["pair", "layers"])
@pytest.mark.parametrize(
    ("domain", "expected"),
    [
        ("line", {"x1": 0.5, "x2": -2}),
        ("circle", {"angle1": 10, "angle2": 200}),
        ("mnist", {"image1": 3, "image2": 70}),
    ],
)
def test_handles_select_cell_under_pointer(show, tab, domain, expected):
    view = show(build_link("kernel", {"tab": tab, "domain": domain, **expected}))
    cell, handles = get_mark(view, "heatmap", "cell"), get_figure(view, "heatmap").handles
    assert {handle.setting.name: getattr(cell, handle.axis) for handle in handles} == expected


def test_ellipse_matches_pair_covariance(show):
    ellipse = get_mark(show("kernel?x1=-2&x2=0.41"), "pair", "ellipse")
    points = np.array([ellipse.x[0], ellipse.y[0]])
    precision = np.linalg.inv(kernel(PAGE.default_network, [-2.0, 0.41]))
    np.testing.assert_allclose(np.sum(points * (precision @ points), axis=0), 1.0)


@pytest.mark.parametrize(("x1", "x2"), [(0.41, 0.39), (0.39, 0.41), (1.99, 2), (-0.7, 1.3)])
def test_selected_outputs_lie_on_curves(show, x1, x2):
    view = show(f"kernel?x1={x1}&x2={x2}&activation=tanh&sigma_w=4&depth=10")
    curves = get_mark(view, "draws", "draws")
    expected = [np.interp([x1, x2], curves.x, y) for y in curves.y]
    np.testing.assert_allclose(get_mark(view, "draws", "at x₁ and x₂").y, expected)


def test_pair_shows_selected_images(show):
    images = load("mnist").pool.balanced(100)
    expected = [images.pixels[images.labels == 3][1], images.pixels[images.labels == 8][0]]
    view = show("kernel?tab=pair&domain=mnist&image1=31&image2=80")
    np.testing.assert_array_equal(get_mark(view, "pair", "inputs").pixels, expected)


def test_step_matches_arc_cosine_formula(show):
    angle = np.arccos(-1.5 / 1.7)
    product = 1.7 / (2 * np.pi) * (np.sin(angle) + (np.pi - angle) * np.cos(angle))
    assert get_bar_labels(show("kernel?tab=layers&domain=circle&angle2=270")) == [
        "covariance = −1.5",
        f"mean product = {product:.3g}",
        f"× σ_w² gives {1.6 * product:.3g}",
        f"+ σ_b² gives {1.6 * product + 0.1:.3g}",
    ]


def test_table_of_linear_network(show):
    view = show("kernel?tab=layers&activation=linear&sigma_w=1&sigma_b=1&x1=0.5&x2=1")
    (table,) = (element for element in view.footer if isinstance(element, TextTable))
    assert [row[2] for row in table.rows] == ["1.5", "2.5", "3.5", "4.5"]


@pytest.mark.parametrize(
    ("query", "x"),
    [("domain=circle&angle1=10", on_circle([np.pi / 18, np.pi])), ("x1=-1.23", [-1.23, 1.3])],
)
def test_layers_view_follows_one_pair(show, query, x):
    view = show(f"kernel?tab=layers&layer=3&{query}")
    (aa, ab), (_, bb) = kernel(PAGE.default_network, x)
    assert view.readouts[0].value == pytest.approx(ab)
    assert f"**{ab:.3g}**" in view.answer
    assert get_bar_labels(view)[-1].endswith(f"gives {ab:.3g}")
    assert view.footer[-1].rows[-1][1:4] == [f"{value:.6g}" for value in (aa, ab, bb)]


def test_layer_is_limited_to_depth(show):
    view = show("kernel?tab=layers&layer=30")
    assert view.controls[0].maximum == 3
    assert "layer 3 of 3" in view.figures[0].title


@pytest.mark.parametrize("quantity", ["covariance", "correlation"])
@pytest.mark.parametrize("row", [0, 37, 100])
def test_row_shows_every_layer(show, quantity, row):
    view = show(f"kernel?detail=row&activation=tanh&show={quantity}&row={row}")
    names = "layer 0", "layers between", "layer 3"
    actual = np.vstack([get_mark(view, "slice", name).y for name in names])
    kernels = np.array([kernel(Network(i, 1.6**0.5, 0.1**0.5, "tanh"), CIRCLE) for i in range(4)])
    expected = kernels if quantity == "covariance" else correlation(kernels)
    np.testing.assert_allclose(actual, expected[:, row], atol=1e-7)


@pytest.mark.parametrize("query", ["sigma_w=0.5&sigma_b=0", "sigma_w=3", "domain=line&depth=0"])
def test_row_axis_covers_every_curve(show, query):
    figure = get_figure(show(f"kernel?detail=row&domain=circle&show=covariance&{query}"), "slice")
    values = np.concatenate([np.ravel(mark.y) for mark in figure.marks])
    np.testing.assert_array_equal(values.clip(*figure.y.range), values)


@pytest.mark.parametrize(
    ("detail", "module", "name"),
    [
        ("cell", pair, "layer_kernels"),
        ("row", pair, "sample_gaussian"),
        ("row", matrix, "kernel"),
    ],
)
def test_hidden_results_are_not_computed(show, monkeypatch, detail, module, name):
    calls = []
    monkeypatch.setattr(module, name, lambda *args: calls.append(args))
    show(f"kernel?detail={detail}&domain=circle", scheduler=InlineScheduler())
    assert calls == []


@pytest.mark.parametrize("sigma_w", [1.0, 1.7])
@pytest.mark.parametrize(("degrees", "factor"), [(0, 1 / 2), (90, 1 / (2 * np.pi)), (180, 0)])
def test_angle_readout_migrates(show, sigma_w, degrees, factor):
    link = f"kernel?tab=angle&depth=1&sigma_b=0&sigma_w={sigma_w}&domain=line&row=9&column=3"
    path, query = split_link(link)
    label, changes = migrate_readout(path, query, f"Covariance at {degrees}°")
    readout = get_readout(show(build_link(path, query | changes)), label)
    assert readout.value == pytest.approx(factor * sigma_w**4, abs=1e-12)


def test_finite_color_scale_covers_both_kernels(show):
    heatmap = get_heatmap(show("kernel?tab=finite"))
    assert heatmap.limits[0] <= heatmap.z.min()


def test_finite_error(show):
    view = show("kernel?tab=finite&domain=circle&show=covariance&width=100")
    limit = kernel(Network(3, 1.6**0.5, 0.1**0.5), CIRCLE)
    error = np.linalg.norm(get_heatmap(view).z - limit) / np.linalg.norm(limit)
    assert f"{error:.1%}" in view.answer


@pytest.mark.parametrize("tab", ["pair", "pair&detail=row", "layers", "finite"])
@pytest.mark.parametrize("query", ["sigma_w=4", "sigma_w=0.1&sigma_b=0&domain=line"])
def test_extreme_variance_stays_finite(show, tab, query):
    view = show(f"kernel?tab={tab}&depth=100&layer=100&show=covariance&{query}")
    ranges = [axis.range for figure in view.figures for axis in (figure.x, figure.y)]
    assert np.isfinite(ranges).all()
    assert "∞" not in view.answer


def test_pin_of_a_cell_follows_to_the_row():
    client = Client(
        PAGES, "kernel?detail=row&domain=circle&pin=row%3D25%26detail%3Dcell%26depth%3D1"
    )
    pinned = get_mark(client.session.view, "slice", "pinned layer 1")
    expected = correlation(kernel(Network(1, 1.6**0.5, 0.1**0.5), CIRCLE))[25]
    np.testing.assert_allclose(pinned.y[0], expected, atol=1e-7)


def test_recursion_equation_matches_relu_formula(show):
    link = "kernel?tab=layers&activation=relu&sigma_w=2&sigma_b=0&x1=1&x2=0.5&layer=1"
    terms = read_terms(*show(link).equations)
    # K⁰ = 4 · 1 · 0.5, and ReLU halves the mean product of perfectly correlated values.
    expected = {"kernel": 4, "biases": 0, "weights": 4, "mean product": 1, "layer below": 2}
    assert {meaning: value.item() for meaning, value in terms.items()} == expected
