"""The first tab: an infinite network's decision surface, beside a finite network that trains."""

from nngp_core.data.two_class import LabelledPoints
from nngp_core.experiments.playground import (
    SNAPSHOT_INTERVAL,
    STEP_COUNT,
    DecisionSurface,
    NetworkSnapshot,
)
from pages.model import colors
from pages.model.figure import Editor, Figure
from pages.model.formatting import format_count, format_number, format_percent
from pages.model.marks import Labels, Mark
from pages.model.settings import SEED
from pages.model.state import State
from pages.model.view import Button, PlayButton, View
from pages.views.common.buttons import build_redraw_button
from pages.views.common.snippet import build_snippet
from pages.views.playground import settings
from pages.views.playground.plane import (
    build_contour,
    build_plane,
    build_point_marks,
    build_surface,
)
from pages.views.playground.problem import (
    Problem,
    fit_networks,
    format_problem_code,
    get_problem,
    load_points,
)
from pages.views.playground.units import build_units_figure

SD_SCALE = colors.GRAYS[0], colors.GUIDE
TITLES = {
    "nngp": "Infinite network: the chance of blue",
    "sd": "Infinite network: its uncertainty",
    "ntk": "Neural tangent kernel: the chance of blue",
}
CALIBRATION = (
    "Chances are calibrated: each training point is predicted without its own label, and an "
    "S-shaped curve is fitted to those predictions."
)
CAPTIONS = {
    "nngp": "The infinite network is a Gaussian process (the NNGP), so one formula fits it to the "
    f"points. Its boundary is the thick line, and could lie between the thin ones. {CALIBRATION}",
    "sd": "Darker means less sure: the colour is the standard deviation of the infinite network’s "
    "output, which is fitted to −1 at brown points and +1 at blue ones. Between the thin lines, "
    "the boundary is within two standard deviations.",
    "ntk": "The neural tangent kernel (NTK) gives the average prediction of infinitely wide "
    f"networks that are trained by gradient descent. {CALIBRATION}",
}


def build_classification_view(state: State) -> View:
    problem, prediction = get_problem(state), state[settings.PREDICTION]
    train, test = load_points(problem)
    surface, snapshot = fit_networks(state, problem)
    points, editor = build_point_marks(train), None
    if problem.painted:
        points += build_point_marks(test, is_test=True)
        editor = Editor(settings.PAINTED[state[settings.BRUSH] == "blue"], "paint")
    if not len(train.x):
        points.append(Labels("prompt", 0, 0, texts=["Drag here to paint"], size=1.3, bold=True))
    finite_marks = [
        build_surface("output", snapshot.output, {-1: "−1", 0: "0", 1: "+1"}),
        build_contour("boundary", snapshot.output),
        *points,
    ]
    finite_title = f"Finite network: its output at step {snapshot.step:,}"
    infinite_name = "NTK" if prediction == "ntk" else "Infinite network"
    return View(
        [
            _build_infinite_figure(surface, prediction, points, editor),
            build_plane(
                "finite", finite_title, finite_marks, _describe_accuracy(snapshot.accuracy), editor
            ),
            build_units_figure(snapshot, state[settings.WIDTH]),
        ],
        answer=_format_answer(surface, snapshot, prediction, train),
        caption=f"{CAPTIONS[prediction]} {_describe_test_points(problem, test)}",
        readouts={
            f"{infinite_name}, test accuracy": _format_accuracy(surface.accuracy),
            "Finite network, test accuracy": _format_accuracy(snapshot.accuracy),
        },
        warnings=_list_warnings(surface),
        buttons=_build_buttons(state, problem),
        hidden_controls=[
            settings.SCATTER if problem.painted else settings.BRUSH,
            *([] if state.network.depth else [settings.WIDTH]),
        ],
        code=_build_code(state, problem),
    )


def _build_infinite_figure(
    surface: DecisionSurface, prediction: str, points: list[Mark], editor: Editor | None
) -> Figure:
    if prediction == "sd":
        ticks = {0: "0", 0.5: "0.5", 1: "≥ 1"}
        heatmap = build_surface("standard deviation", surface.sd, ticks, SD_SCALE)
    else:
        heatmap = build_surface("chance of blue", surface.probability, {0: "0", 0.5: "½", 1: "1"})
    marks: list[Mark] = [heatmap, build_contour("boundary", surface.log_odds)]
    if prediction != "ntk":  # the NTK's posterior variance is not that of trained networks
        margin = 2 * surface.slope * surface.sd
        marks += [
            build_contour(f"boundary {name} 2 sd", surface.log_odds + sign * margin, width=0.6)
            for name, sign in (("−", -1), ("+", 1))
        ]
    description = _describe_accuracy(surface.accuracy)
    return build_plane("infinite", TITLES[prediction], marks + points, description, editor)


def _format_accuracy(accuracy: float | None) -> str:
    return "no test points" if accuracy is None else format_percent(accuracy)


def _describe_accuracy(accuracy: float | None) -> str:
    return (
        "Brown and blue training points in a square, and the boundary that the network draws "
        f"between the two classes. Test accuracy: {_format_accuracy(accuracy)}."
    )


def _describe_test_points(problem: Problem, test: LabelledPoints) -> str:
    if problem.painted:
        return "Every fifth point (a ring) is a test point."
    return f"Accuracy is measured on {len(test.x)} new points."


def _format_answer(
    surface: DecisionSurface, snapshot: NetworkSnapshot, prediction: str, train: LabelledPoints
) -> str:
    if len(set(train.labels)) < 2:
        return "Paint points of both colours, and the infinite network fits them as you go."
    if surface.accuracy is None or snapshot.accuracy is None:
        return "Paint five points of one colour, and the fifth will test both networks."
    method = "As if trained by gradient descent" if prediction == "ntk" else "With no training"
    steps = f"after {format_count(snapshot.step, 'step')}" if snapshot.step else "before training"
    return (
        f"{method}, it gets **{format_percent(surface.accuracy)}** of the test points right, "
        f"and the finite network gets **{format_percent(snapshot.accuracy)}** {steps}."
    )


def _list_warnings(surface: DecisionSurface) -> list[str]:
    if not surface.jitter:
        return []
    return [
        f"The kernel is so large that rounding needs {format_number(surface.jitter, 2)} more "
        "noise variance. Lower σ_w or the depth to avoid that."
    ]


def _build_buttons(state: State, problem: Problem) -> list[Button | PlayButton]:
    step = state[settings.STEP]
    next_step = {settings.STEP.name: str(step + SNAPSHOT_INTERVAL)} if step < STEP_COUNT else {}
    buttons: list[Button | PlayButton] = [
        PlayButton(settings.STEP, seconds=10, label="Train"),
        Button(f"+{SNAPSHOT_INTERVAL} steps", next_step),
        build_redraw_button(state, "New weights" if problem.painted else "Draw again"),
    ]
    if problem.painted:
        empty = {setting.name: "" for setting in settings.PAINTED}
        buttons.append(Button("Clear", empty if any(problem.painted) else {}))
    return buttons


def _build_code(state: State, problem: Problem) -> str:
    prediction, step = state[settings.PREDICTION], state[settings.STEP]
    run = f"width={state[settings.WIDTH]}, step_count={step}, seed={state[SEED]}"
    return build_snippet(
        state.network,
        format_problem_code(problem),
        "from nngp_core.kernels import NTK" if prediction == "ntk" else "",
        f"""
        from nngp_core.experiments.playground import classify_plane, train_classifier
        surface = classify_plane({"NTK(net)" if prediction == "ntk" else "net"}, train, test)
        infinite = surface.{"sd" if prediction == "sd" else "probability"}
        *_, snapshot = train_classifier(net, train, test, {run})
        finite, units = snapshot.output, snapshot.units
        print("test accuracy:", surface.accuracy, snapshot.accuracy)
        plt.imshow(infinite, origin="lower", extent=(-2, 2, -2, 2), cmap="RdBu")
        plt.scatter(*train.x.T, c=train.labels, cmap="RdBu", edgecolors="white")""",
    )
