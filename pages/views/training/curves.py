"""Twenty networks trained on five points, step by step."""

import numpy as np

from nngp_core.arrays import Array
from nngp_core.experiments.train_curves import TrainingFrame, TrainingRun
from pages.model import colors
from pages.model.figure import Axis, Figure, Handle
from pages.model.formatting import format_count, format_number
from pages.model.marks import Line, Mark, Points
from pages.model.settings import SEED
from pages.model.state import State
from pages.model.view import PlayButton, View
from pages.views.common.buttons import build_redraw_button
from pages.views.common.marks import build_band
from pages.views.common.snippet import build_snippet
from pages.views.training.run import (
    GRID,
    STEPS,
    TrainingOptions,
    X,
    Y,
    get_frame_index,
    get_run,
    predict_gp,
)
from pages.views.training.settings import (
    OPTIMISER,
    STEP_SIZE,
    TIME,
    TRAINED_LAYERS,
    TRAINED_WIDTH,
)

MIN_LOSS = 1e-8  # below it, float32 rounding dominates
MAX_OUTPUT = 3.0
TIMES = np.linspace(0, TIME.maximum, len(STEPS))  # the slider's position at each frame
STEP_AXIS = Axis(
    "steps",
    (-3, TIME.maximum + 3),
    ticks={float(np.interp(step, STEPS, TIMES)): f"{step:,}" for step in (0, 10, 100, 1000)},
)


def build_playback_view(state: State) -> View:
    return _build_view(state, TrainingOptions())


def build_options_view(state: State) -> View:
    options = TrainingOptions(state[OPTIMISER], state[TRAINED_LAYERS] == "last", state[STEP_SIZE])
    return _build_view(state, options)


def _build_view(state: State, options: TrainingOptions) -> View:
    network, width, run = state.network, state[TRAINED_WIDTH], get_run(state, options)
    index = get_frame_index(state, run)
    frame, (gp_mean, gp_sd) = run.frames[index], predict_gp(state)
    is_linear = options.last_layer_only or not network.depth  # in the trained parameters
    has_theory = options.has_theory and frame.step > 0
    mean, count = frame.curves.mean(axis=0), len(frame.curves)
    marks: list[Mark] = [
        build_band("GP ± 2 sd", GRID, gp_mean, 2 * gp_sd, colors.GP),
        Line("GP mean", GRID, gp_mean, colors.GP),
        Line(f"{count} networks", GRID, frame.curves, colors.TRAINED, width=1, opacity=0.35),
        Line("their mean", GRID, mean, colors.TRAINED, width=3.4),
    ]
    if has_theory:
        name = "last-layer theory" if options.last_layer_only else "NTK prediction"
        marks.append(Line(name, GRID, frame.infinite_width_mean, colors.NTK, dash="dash"))
    marks.append(Points("data", X, Y, colors.DATA, size=11, outline=True))
    answer = _describe_frame(frame, gp_mean, options)
    ensemble = Figure(
        "ensemble",
        f"After {format_count(frame.step, 'step')}" if frame.step else "Before training",
        marks,
        Axis("input x", (-1.5, 1.5)),
        Axis("output y", (-MAX_OUTPUT, MAX_OUTPUT)),
        description=f"{count} networks, five points and the GP. {answer.replace('*', '')}",
        width=2.6,
    )
    keywords = ", ".join(f"{name}={value!r}" for name, value in options._asdict().items())
    return View(
        [ensemble, _build_loss_figure(run, index)],
        answer=answer,
        caption=_explain_frame(frame, options, is_linear),
        readouts={"Steps": f"{frame.step:,}"},
        warnings=_list_warnings(run, frame, options),
        buttons=[PlayButton(TIME), build_redraw_button(state)],
        hidden_controls=[] if network.depth else [TRAINED_WIDTH, TRAINED_LAYERS],
        code=build_snippet(
            network,
            f"""
            from nngp_core.experiments.train_curves import train_curves
            from nngp_core.grids import graded_line
            x, y = {X.tolist()}, {Y.tolist()}
            grid = graded_line(1.5, 81)
            *_, run = train_curves(net, x, y, grid, width={width}, seed={state[SEED]},
                                   {keywords})
            ensemble = next(frame.curves for frame in run.frames if frame.step == {frame.step})
            loss = [max(frame.loss, {MIN_LOSS}) for frame in run.frames]
            plt.plot(grid, ensemble.T, "C2", x, y, "ko")""",
        ),
    )


def _describe_frame(frame: TrainingFrame, gp_mean: Array, options: TrainingOptions) -> str:
    if not frame.step:
        return (
            f"Before training, these {len(frame.curves)} networks are random functions that know "
            "nothing of the five points. Press **Play** to train them."
        )
    mean = frame.curves.mean(axis=0)
    gp_gap, theory_gap = (
        format_number(float(np.sqrt(np.mean((mean - other) ** 2))), 2)
        for other in (gp_mean, frame.infinite_width_mean)
    )
    answer = f"After {format_count(frame.step, 'step')}, the networks’ mean is typically "
    answer += f"**{gp_gap}** from the GP’s mean"
    if options.has_theory:
        theory = "last-layer theory" if options.last_layer_only else "neural tangent kernel (NTK)"
        answer += f", and **{theory_gap}** from the prediction of the {theory}"
    return f"{answer}."


def _explain_frame(frame: TrainingFrame, options: TrainingOptions, is_linear: bool) -> str:
    if not frame.step:
        return (
            "The blue band is what the Gaussian process (GP) of these networks concludes from the "
            "points, with no training at all. In each step of training, a network changes its "
            "weights a little to reduce its loss: its squared error at the points."
        )
    if options.optimiser == "adam":
        text = "The dashed line is the theory for plain gradient steps, which Adam does not follow."
    elif not options.has_theory:
        text = "Each step is so large that, at infinite width, it overshoots the points."
    elif is_linear:
        text = (
            "Only the last layer learns, so the mean of many wide networks follows the dashed "
            "line, which heads for the mean of the Gaussian process (GP)."
        )
    else:
        text = (
            "The Gaussian process (GP) describes random networks. Small gradient steps follow a "
            "second kernel, the NTK, which says how a step at one input moves the output at "
            "another. The dashed line is its prediction for the mean of infinitely wide networks."
        )
    return f"{text} Distances are root mean squares."


def _list_warnings(run: TrainingRun, frame: TrainingFrame, options: TrainingOptions) -> list[str]:
    warnings = []
    if run.has_diverged:
        remedy = "Lower the step size" if options.step_size > 1 else "Try wider networks"
        warnings.append(f"**Training diverged** after step {run.frames[-1].step:,}. {remedy}.")
    elif np.median(np.abs(frame.curves)) > 3 * MAX_OUTPUT:
        warnings.append(
            "Most of these networks’ outputs are off the scale. Lower σ_w or the depth."
        )
    if not options.has_theory and not run.has_diverged:
        warnings.append(
            "Infinitely wide networks diverge at this step size, so there is no theory."
        )
    return warnings


def _build_loss_figure(run: TrainingRun, index: int) -> Figure:
    losses = np.maximum([frame.loss for frame in run.frames], MIN_LOSS)
    times, top = TIMES[: len(losses)], 10 ** max(np.ceil(np.log10(losses.max())), 2)
    marks = [
        Line("whole run", times, losses, width=1.2, opacity=0.6, legend=False),
        Line("so far", times[: index + 1], losses[: index + 1], colors.TRAINED, legend=False),
        Points("now", times[index], losses[index], colors.TRAINED, size=12, legend=False),
    ]
    return Figure(
        "loss",
        "Training loss, down to 10⁻⁸",
        marks,
        STEP_AXIS,
        Axis("", (MIN_LOSS / 2, top), scale="log"),
        description=(
            f"The loss starts at {format_number(losses[0])}, and is "
            f"{format_number(run.frames[index].loss)} at step {run.frames[index].step:,}."
        ),
        phone_aspect=2.0,
        handles=[Handle(TIME, "x")],
    )
