import numpy as np
import pytest

from nngp_core import InputError
from nngp_core.experiments.train_images import train_best
from pages.model.context import HostLimits
from pages.model.links import split_link
from pages.model.migration import open_link
from pages.scheduler.base import InlineScheduler
from pages.views.training import PAGE
from tests.support.session import Client, DeferredScheduler
from tests.support.views import check_snippet, get_figure, get_mark, get_readout

SMALL_IMAGES = "training?tab=images&train=100&widest=500&depth=1"


class NarrowScheduler(InlineScheduler):
    """Trains networks up to `max_width`, and leaves the jobs of wider ones running."""

    def __init__(self, max_width):
        super().__init__()
        self.max_width, self.started_jobs = max_width, []

    def start(self, job):
        self.started_jobs.append(job)
        is_training = job.request.function is train_best
        if not is_training or job.request.args[0][0].width <= self.max_width:
            self.run(job)

    def count_running(self):
        return sum(self.is_active(job) and not job.finished for job in self.started_jobs)


def get_trained_widths(client):
    return get_mark(client.session.view, "accuracy", "trained").x


@pytest.mark.parametrize(
    ("query", "method", "time"),
    [
        ("", "standard", 0),
        ("tab=curves", "custom", 100),
        ("tab=curves&time=0&layers=last", "custom", 0),
        ("time=0&layers=last", "custom", 0),
        ("step_size=2&optimiser=adam&layers=last", "custom", 0),
        ("tab=watch&optimiser=adam", "custom", 0),
        ("tab=watch&method=standard&optimiser=adam", "standard", 0),
        ("tab=watch&step_size=2&optimiser=adam&layers=last", "standard", 0),  # as in version 0.2.0
    ],
)
def test_link_selects_method(query, method, time):
    _, state, _ = open_link({"training": PAGE}, *split_link(f"training?{query}"))
    assert [state.values[name] for name in ("tab", "method", "time")] == ["watch", method, time]


@pytest.mark.parametrize(
    ("method", "hidden_names", "options"),
    [
        ("standard", ["step_size", "optimiser", "layers"], "'sgd', last_layer_only=False"),
        ("custom", [], "'adam', last_layer_only=True"),
    ],
)
def test_only_custom_method_uses_options(show, method, hidden_names, options):
    view = show(f"training?method={method}&optimiser=adam&layers=last&width=4", dragging=True)
    assert [setting.name for setting in view.hidden_controls] == hidden_names
    assert options in view.code


def test_page_opens_before_training(show):
    view = show("training", dragging=True)
    assert get_figure(view, "ensemble").title == "Before training"
    assert get_readout(view, "Steps").value == 0
    assert "NTK" not in view.answer + view.caption


@pytest.mark.slow
def test_first_frame_is_unchanged_on_release(show):
    link = "training?tab=watch&width=20"
    dragged, final = (
        get_mark(show(link, dragging=dragging), "ensemble", "20 networks").y
        for dragging in (True, False)
    )
    np.testing.assert_array_equal(dragged, final)


@pytest.mark.slow
@pytest.mark.parametrize(
    "link",
    [
        "training?tab=watch&width=20&time=60",
        "training?method=custom&time=100&width=8&optimiser=adam&layers=last&step_size=0.5&seed=3",
    ],
)
def test_curves_snippet(show, link):
    check_snippet(show(link), ensemble="20 networks", distance="so far", loss="so far")


@pytest.mark.slow
def test_images_snippet(show):
    check_snippet(show(SMALL_IMAGES), accuracy="trained", mse="trained", agreement="as the NNGP")


@pytest.mark.slow
def test_snippet_follows_time():
    client = Client({"training": PAGE}, "training?tab=watch&width=8&time=50").change(time=100)
    assert "frame.step <= 3000" in client.get_text("code")
    assert get_readout(client.session.view, "Steps").value == 3000


@pytest.mark.slow
def test_answer_matches_curves(show):
    view = show("training?tab=watch&width=20&time=100")
    mean = get_mark(view, "ensemble", "20 networks").y.mean(axis=0)
    gp_gap, ntk_gap = (
        np.linalg.norm(mean - get_mark(view, "ensemble", name).y) / len(mean) ** 0.5
        for name in ("GP mean", "theory (NTK)")
    )
    assert f"**{ntk_gap:.2g}** from the theory and **{gp_gap:.2g}** from the GP." in view.answer
    assert get_mark(view, "distance", "now").y == pytest.approx(gp_gap)
    assert "neural tangent kernel (NTK)" in view.caption


@pytest.mark.parametrize(
    ("query", "expected", "has_gap"),
    [
        ("", "**No.** In theory, training follows a related kernel", True),
        ("depth=2&sigma_w=1.5&sigma_b=0.5&activation=relu", "**No.** In theory", True),
        ("optimiser=adam", "**No.** Adam", True),
        ("optimiser=adam&layers=last", "**No.** Adam", False),
        ("step_size=3&layers=last", "**No.** Steps this large", False),
        ("layers=last", "**Only if the last layer alone learns", False),
        ("depth=0", "**Only if the last layer alone learns", False),
        ("depth=0&optimiser=adam", "**Not in general", False),
        ("activation=relu&sigma_b=0", "**Not in general", False),  # both kernels have rank 2
    ],
)
def test_verdict_before_training(show, query, expected, has_gap):
    view = show(f"training?{query}", dragging=True)
    mark_names = [mark.name for mark in get_figure(view, "ensemble").marks]
    assert view.answer.startswith(expected)
    assert ("GP to NTK" in mark_names) == has_gap


@pytest.mark.slow
def test_trained_mean_ends_at_edge_of_gap(show):
    view = show("training?tab=watch&time=100&width=200")
    mean = get_mark(view, "ensemble", "their mean").y
    gp_error, ntk_error = np.linalg.norm(get_mark(view, "ensemble", "GP to NTK").y - mean, axis=1)
    assert ntk_error < gp_error / 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("step_size=3&layers=last&time=100", "Training diverged"),
        ("activation=relu&step_size=4&width=20", "no theory"),
        ("activation=relu&sigma_w=4&depth=5&width=20&time=0", "off the scale"),
    ],
)
def test_warnings(show, query, expected):
    assert expected in " ".join(show(f"training?method=custom&{query}").warnings)


def test_divergence_is_not_reported_before_its_step(show):
    assert "diverged" not in " ".join(show("training?step_size=3&layers=last&time=2").warnings)


@pytest.mark.parametrize(("time", "expected_count"), [(0, 1), (50, 27), (100, 53)])
def test_view_requires_frames_up_to_its_time(time, expected_count):
    scheduler = DeferredScheduler()
    Client({"training": PAGE}, f"training?width=8&time={time}", scheduler)
    assert [job.required_count for job in scheduler.queue] == [expected_count]


@pytest.mark.parametrize(("slowdown", "expected_step"), [(1, 0), (4, 5)])
def test_static_site_plays_before_its_job_worker_starts(slowdown, expected_step):
    limits = HostLimits(slowdown)
    client = Client({"training": PAGE}, "training?width=8", DeferredScheduler(), limits=limits)
    client.send("change", changes={"time": "10"}, dragging=True)
    assert get_readout(client.session.view, "Steps").value == expected_step


def test_overflow_error(show):
    with pytest.raises(InputError, match="too large to train"):
        show("training?tab=watch&activation=relu&sigma_w=4&depth=100&width=10")


@pytest.mark.slow
def test_stop_cancels_pinned_run():
    scheduler = NarrowScheduler(max_width=0)
    client = Client({"training": PAGE}, SMALL_IMAGES, scheduler).send("action", action="pin")
    client.change(depth=2)
    assert scheduler.count_running() == 2
    client.change(run="off")
    assert scheduler.count_running() == 0


@pytest.mark.slow
def test_stop_keeps_finished_widths():
    scheduler = NarrowScheduler(max_width=5)
    client = Client({"training": PAGE}, SMALL_IMAGES, scheduler).change(run="off")
    scheduler.max_width = 0  # any width that is trained again stays pending
    assert get_trained_widths(client) == [5]
    assert get_trained_widths(Client({"training": PAGE}, client.reply["link"], scheduler)) == [5]
    assert get_trained_widths(client.change(run="on")) == [5]


@pytest.mark.slow
def test_constant_kernel_warning(show):
    link = "training?tab=images&train=100&activation=tanh&sigma_w=0.5&sigma_b=1&depth=100&run=off"
    assert "No information is left" in show(link).warnings[0]
