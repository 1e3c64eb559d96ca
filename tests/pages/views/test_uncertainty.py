from functools import partial

import numpy as np
import pytest

from nngp_core import InputError, Network, kernel
from nngp_core.data.images import load
from nngp_core.experiments import labelling
from nngp_core.experiments.task import select_images
from pages.model.context import HostLimits
from pages.views.uncertainty import PAGE
from pages.views.uncertainty.drawing import EXAMPLE_TWO
from tests.support.views import check_snippet, get_figure, get_mark

NETWORK = Network(3, 2**0.5, 0.2**0.5, "relu")
SMALL = "uncertainty?train=100&test=100"
EVERYTHING = "brush=0_0_1_1"


@pytest.fixture(scope="module")
def reference():
    """The results on 100 training and 100 test images, from the textbook formulas."""
    train, test = load("mnist").pool.balanced(100), load("mnist").test.spaced(100)
    cross = kernel(NETWORK, train.x, test.x)
    weights = np.linalg.solve(kernel(NETWORK, train.x), cross)
    outputs = weights.T @ train.y
    return {
        "outputs": outputs,
        "variance": np.diagonal(kernel(NETWORK, test.x) - cross.T @ weights),
        "error": np.mean((outputs - test.y) ** 2, axis=1),
        "is_wrong": outputs.argmax(axis=1) != test.labels,
        "labels": test.labels,
        "neighbours": train.pixels[np.argsort(-cross.T)[:, :4]],
    }


@pytest.mark.parametrize(("name", "select"), [("sure", np.argmin), ("unsure", np.argmax)])
class TestExample:
    def test_outputs(self, show, reference, name, select):
        bars = get_mark(show(f"{SMALL}&tab=examples"), name, "outputs")
        expected = reference["outputs"][select(reference["variance"])]
        np.testing.assert_allclose(bars.y, expected, atol=1e-6)

    def test_neighbours_have_largest_kernel(self, show, reference, name, select):
        pictures = get_mark(show(f"{SMALL}&tab=examples"), name, "similar")
        expected = reference["neighbours"][select(reference["variance"])]
        np.testing.assert_array_equal(pictures.pixels, expected)


def test_answer_error_rates(show, reference):
    low, high = reference["is_wrong"][np.argsort(reference["variance"])].reshape(2, 50).mean(axis=1)
    expected = f"{low:.0%} of the digits in its surer half, and {high:.0%} in"
    assert expected in show(f"{SMALL}&tab=examples").answer


def test_default_answer(show):
    assert show("uncertainty").answer.startswith("Only partly")


def test_regularization_note(show):
    assert "1 × 10⁻¹² of the prior variance" in show(f"{SMALL}&tab=examples").notes[0]


def test_released_link_opens_error_tab():
    assert PAGE.open({"sigma_b": "0"})[0].query.items() >= {("tab", "error"), ("test", "2000")}


def test_click_selects_nearest_image(show, reference):
    x, y = reference["variance"][7], reference["error"][7]
    bars = get_mark(show(f"{SMALL}&tab=examples&brush={x}_{y}_{x}_{y}"), "unsure", "outputs")
    np.testing.assert_allclose(bars.y, reference["outputs"][7], atol=1e-6)


def test_brush_count(show, reference):
    count = np.sum((reference["variance"] >= 0.3) & (reference["error"] <= 0.06))
    title = get_figure(show(f"{SMALL}&brush=1_0.06_0.3_0"), "selection").title
    assert title == f"The worst 12 of {count} selected"


@pytest.mark.parametrize("tab", ["examples", "error"])
def test_brush_emptied_by_network(show, tab):
    view = show(f"{SMALL}&tab={tab}&{EVERYTHING}&sigma_w=4")
    assert get_figure(view, "scatter").title == "No image is inside the selection"


def test_drag_draws_subset(show):
    link = "uncertainty?train=100&test=1200&sigma_w=1.2345"
    dragged, final = (get_mark(show(link, dragging=d), "scatter", "right").x for d in (True, False))
    distances = np.abs(dragged[:, None] - final).min(axis=1)
    assert distances.max() < 1e-9
    assert len(dragged) < len(final)


def test_brush_drag_keeps_all_images(show):
    link = f"uncertainty?train=100&test=1200&{EVERYTHING}"
    assert show(link).readouts == show(link, dragging=True).readouts


def test_most_certain_class(show, reference):
    medians = [np.median(reference["variance"][reference["labels"] == c]) for c in range(10)]
    answer = show(f"{SMALL}&tab=classes").answer
    assert f"most certain about the class “{np.argmin(medians)}”" in answer


def test_accuracy_after_refusing(show, reference):
    accuracy = 1 - reference["is_wrong"][np.argsort(reference["variance"])[:80]].mean()
    assert f"to {accuracy:.1%} by variance" in show(f"{SMALL}&tab=failure").answer


@pytest.mark.slow
def test_paper_values(show):
    assert "(paper 0.9806)" in show("uncertainty?tab=error").readouts["Correlation in bins"]


@pytest.mark.slow
def test_chaotic_tanh_accuracy(show):
    view = show("uncertainty?activation=tanh&depth=50&sigma_w=3&sigma_b=0.3")
    assert float(view.readouts["Accuracy"]) == pytest.approx(0.77, abs=0.02)


@pytest.mark.parametrize("tab", ["examples", "error", "classes", "failure", "labelling", "draw"])
def test_constant_kernel_error(show, tab):
    with pytest.raises(InputError, match="No information is left"):
        show(f"{SMALL}&tab={tab}&activation=tanh&sigma_w=0.5&sigma_b=1&depth=100")


@pytest.mark.parametrize("tab", ["examples", "classes", "failure"])
def test_unresolved_variance_error(show, tab):
    with pytest.raises(InputError, match="but for rounding"):
        show(f"{SMALL}&tab={tab}&activation=tanh&sigma_w=4&depth=100")


def test_blank_drawing(show):
    assert "draw a digit" in show(f"{SMALL}&tab=draw").answer


@pytest.mark.slow
def test_drawing_is_read(show):
    assert show(f"uncertainty?tab=draw&strokes={EXAMPLE_TWO}").readouts["Answer"] == "2"


def test_drawing_ignores_dataset(show):
    assert show(f"{SMALL}&tab=draw&dataset=cifar10", limits=HostLimits(can_download=False)).figures


@pytest.mark.parametrize(
    ("query", "galleries"),
    [
        ("tab=examples", ()),
        (f"tab=examples&{EVERYTHING}&activation=custom", ()),
        ("tab=error&noise_share=0.01", ("selection",)),
        ("tab=classes", ("most_certain", "least_certain")),
        ("tab=failure", ()),
        ("tab=draw", ("pad", "input")),
        ("tab=draw&strokes=50_10_50_90*5_5&rotation=10&speckle=0.1", ("pad", "input")),
        pytest.param("tab=evidence&depth=1", (), marks=pytest.mark.slow),
    ],
)
def test_snippet(show, query, galleries):
    check_snippet(show(f"{SMALL}&{query}"), exempt=galleries)


@pytest.mark.slow
def test_labelling_snippet(show, monkeypatch):
    small = partial(labelling.learning_curves, pool_size=200, test=50, seed_count=2)
    monkeypatch.setattr(labelling, "learning_curves", small)
    monkeypatch.setattr("pages.views.uncertainty.labelling.learning_curves", small)
    check_snippet(show("uncertainty?tab=labelling"), exempt=["choices"])


@pytest.mark.slow
def test_evidence_answer_scores_the_best_setting(show):
    view = show("uncertainty?tab=evidence&train=100&activation=erf&depth=10")
    best = {name: float(text) for name, text in view.buttons[0].changes.items()}
    network = Network(10, best["sigma_w"], best["sigma_b"], "erf")
    train, validation = select_images("mnist", 100, 500, validation=True)
    matrix = kernel(network, train.x)
    matrix += max(best["noise_share"], 1e-12) * matrix[0, 0] * np.eye(100)
    outputs = kernel(network, validation.x, train.x) @ np.linalg.solve(matrix, train.y)
    assert f"scores {np.mean(outputs.argmax(axis=1) == validation.labels):.1%}" in view.answer
