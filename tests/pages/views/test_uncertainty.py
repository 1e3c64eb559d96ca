from functools import partial

import numpy as np
import pytest

from nngp_core import InputError, Network, kernel
from nngp_core.data.images import load
from nngp_core.experiments import labelling
from nngp_core.experiments.task import select_images
from pages.model.context import HostLimits
from pages.model.jobs import Cost
from pages.model.migration import migrate_link
from pages.scheduler.base import InlineScheduler
from pages.views.uncertainty import EXAMPLE_TWO, PAGE
from pages.views.uncertainty.evaluation import get_fit_cost
from tests.support.views import check_snippet, get_figure, get_mark, get_readout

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
        "neighbors": train.pixels[np.argsort(-cross.T)[:, :4]],
    }


@pytest.mark.parametrize(("name", "select"), [("sure", np.argmin), ("unsure", np.argmax)])
class TestExample:
    def test_outputs(self, show, reference, name, select):
        bars = get_mark(show(f"{SMALL}&tab=examples"), name, "outputs")
        expected = reference["outputs"][select(reference["variance"])]
        np.testing.assert_allclose(bars.y, expected, atol=1e-6)

    def test_neighbors_have_largest_kernel(self, show, reference, name, select):
        pictures = get_mark(show(f"{SMALL}&tab=examples"), name, "similar")
        expected = reference["neighbors"][select(reference["variance"])]
        np.testing.assert_array_equal(pictures.pixels, expected)


def test_answer_error_rates(show, reference):
    low, high = reference["is_wrong"][np.argsort(reference["variance"])].reshape(2, 50).mean(axis=1)
    expected = f"{low:.0%} of the digits that it is surer about, and {high:.0%} of"
    assert expected in show(f"{SMALL}&tab=examples").answer


@pytest.mark.parametrize(
    ("query", "expected"), [("", "variance means a larger"), ("test=200", "at least 300 test")]
)
def test_bins_answer(show, query, expected):
    assert expected in show(f"uncertainty?grouping=bins&{query}").answer


def test_default_answer(show):
    assert show("uncertainty").answer.startswith("Only partly")


def test_regularization_note(show):
    (disclosure,) = show(f"{SMALL}&tab=examples").footer
    assert "1 × 10⁻¹² of the prior variance" in disclosure.elements[-1].text


@pytest.mark.parametrize(("tab", "grouping"), [("error", "bins"), ("classes", "classes")])
def test_removed_tab_keeps_its_test_count(tab, grouping):
    _, query = migrate_link("uncertainty", {"tab": tab})
    assert query == {"tab": "examples", "grouping": grouping, "test": "2000"}


@pytest.mark.parametrize(("train", "expected"), [("1000", Cost.MEDIUM), ("5000", Cost.HEAVY)])
def test_fit_cost(train, expected):
    assert get_fit_cost(PAGE.open({"train": train})[0]) == expected


def test_bins_need_300_images(show):
    assert get_readout(show(f"{SMALL}&grouping=bins"), "Correlation in bins").text == "none"


def test_button_selects_all_test_images(show):
    button, _ = show(f"{SMALL}&grouping=bins").buttons
    assert button.changes == {"test": "10000"}


def test_click_selects_nearest_image(show, reference):
    x, y = reference["variance"][7], reference["error"][7]
    bars = get_mark(show(f"{SMALL}&tab=examples&brush={x}_{y}_{x}_{y}"), "unsure", "outputs")
    np.testing.assert_allclose(bars.y, reference["outputs"][7], atol=1e-6)


def test_brush_count(show, reference):
    count = np.sum((reference["variance"] >= 0.3) & (reference["error"] <= 0.06))
    title = get_figure(show(f"{SMALL}&grouping=bins&brush=1_0.06_0.3_0"), "selection").title
    assert title == f"The worst 20 of {count} selected"


@pytest.mark.parametrize("grouping", ["none", "bins"])
def test_brush_emptied_by_network(show, grouping):
    view = show(f"{SMALL}&grouping={grouping}&{EVERYTHING}&sigma_w=4")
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
    means = [np.mean(reference["variance"][reference["labels"] == c]) for c in range(10)]
    view = show(f"{SMALL}&grouping=classes")
    np.testing.assert_allclose(get_mark(view, "bins", "means").x, means, 1e-6)
    assert f"most certain about the class “{np.argmin(means)}”" in view.answer


def test_class_extremes(show, reference):
    variances = [reference["variance"][reference["labels"] == c] for c in range(10)]
    table = dict(get_figure(show(f"{SMALL}&grouping=classes"), "selection").table)
    expected = [*map(min, variances), *map(max, variances)]
    np.testing.assert_allclose(table["variance"], expected, 1e-6)


def test_variance_ratio(show, reference):
    readout = get_readout(show(f"{SMALL}&tab=failure"), "Variance ÷ real squared error")
    assert readout.value == pytest.approx(reference["variance"].mean() / reference["error"].mean())


def test_accuracy_after_refusing(show, reference):
    accuracy = 1 - reference["is_wrong"][np.argsort(reference["variance"])[:80]].mean()
    assert f"to {accuracy:.1%}. Refusing" in show(f"{SMALL}&tab=failure").answer


@pytest.mark.slow
def test_paper_values(show):
    readout = get_readout(show("uncertainty?grouping=bins&test=2000"), "Correlation in bins")
    assert readout.text == "0.9744 (paper 0.9806)"


@pytest.mark.slow
def test_chaotic_tanh_accuracy(show):
    view = show(
        "uncertainty?grouping=bins&test=2000&activation=tanh&depth=50&sigma_w=3&sigma_b=0.3"
    )
    assert get_readout(view, "Accuracy").value == pytest.approx(0.77, abs=0.02)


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
    assert get_readout(show(f"uncertainty?tab=draw&strokes={EXAMPLE_TWO}"), "Answer").value == 2


class LimitedScheduler(InlineScheduler):
    """Runs its first `job_count` jobs, and leaves the others pending."""

    def __init__(self, job_count):
        super().__init__()
        self.job_count = job_count

    def start(self, job):
        if self.job_count:
            self.job_count -= 1
            self.run(job)


@pytest.mark.parametrize(
    ("job_count", "label", "answer"),
    [
        (0, "Reading…", "once it has fitted 100 training digits"),
        (1, "It reads 1", "still being computed"),
        (2, "It reads 1", "with a higher variance than"),
    ],
)
def test_pad_does_not_wait_for_jobs(show, job_count, label, answer):
    view = show(f"{SMALL}&tab=draw&strokes=50_10_50_90", scheduler=LimitedScheduler(job_count))
    assert list(get_mark(view, "pad", "pen").y[:2]) == [10, 90]
    assert get_mark(view, "pad", "reading").text == [label]
    assert answer in view.answer


def test_scribbles_differ(show):
    link = f"{SMALL}&tab=draw"
    first = show(link).buttons[-1].changes
    second = show(link, changes=first).buttons[-1].changes
    assert first["strokes"] != second["strokes"]


def test_drawing_ignores_dataset(show):
    assert show(f"{SMALL}&tab=draw&dataset=cifar10", limits=HostLimits(can_download=False)).figures


IMAGE_MARKS = {"sure": "outputs", "unsure": "outputs", "scatter": "right"}
PIXELS = "images", "pixels"
BIN_MARKS = {"bins": "means", "selection": PIXELS, "scatter": "right"}
DRAWING_MARKS = {"pad": None, "input": None, "outputs": "outputs", "variances": "test digits"}


@pytest.mark.parametrize(
    ("query", "mark_names"),
    [
        ("tab=examples", IMAGE_MARKS),
        (f"{EVERYTHING}&activation=custom", IMAGE_MARKS),
        ("grouping=bins&noise_share=0.01", BIN_MARKS),
        ("grouping=classes", BIN_MARKS),
        ("tab=failure", {"refusing": "by variance", "calibrated": "rescaled"}),
        ("tab=draw", DRAWING_MARKS),
        ("tab=draw&strokes=50_10_50_90*5_5&rotation=10&speckle=0.1", DRAWING_MARKS),
        pytest.param(
            "tab=evidence&depth=1",
            {"evidence": "log evidence", "validation": "accuracy"},
            marks=pytest.mark.slow,
        ),
    ],
)
def test_snippet(show, query, mark_names):
    check_snippet(show(f"{SMALL}&{query}"), **mark_names)


@pytest.mark.slow
def test_labelling_snippet(show, monkeypatch):
    small = partial(labelling.learning_curves, pool_size=200, test=50, seed_count=2)
    monkeypatch.setattr(labelling, "learning_curves", small)
    view = show("uncertainty?tab=labelling")
    check_snippet(view, learning="smallest margin", choices=("smallest margin", "pixels"))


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


def test_clear_resets_rotation_and_noise(show):
    clear, *_ = show("uncertainty?tab=draw&strokes=1_2&rotation=90&speckle=0.5&train=100").buttons
    assert clear.changes == {"strokes": "", "rotation": "0", "speckle": "0"}
