"""Twenty networks trained on five points, step by step."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from nngp_core import InputError, Network, condition
from nngp_core.arrays import Array
from nngp_core.experiments.train_curves import (
    TrainingFrame,
    TrainingRun,
    list_frame_steps,
    train_curves,
)
from nngp_core.grids import graded_line
from nngp_core.inference.posterior import DEFAULT_JITTER
from pages.model import colors
from pages.model.figure import Axis, Figure, Handle
from pages.model.formatting import format_count, format_number
from pages.model.jobs import Cost, ResultPending
from pages.model.links import Query
from pages.model.marks import Band, Line, Mark, Points
from pages.model.page import TAB
from pages.model.readout import Readout
from pages.model.setting_types import ChoiceSetting, IntegerSetting, NumberSetting
from pages.model.settings import SEED, WIDTH
from pages.model.state import State
from pages.model.view import PlayButton, View
from pages.views.common.buttons import build_redraw_button
from pages.views.common.marks import build_band
from pages.views.common.snippet import build_snippet

# fmt: off
TIME = IntegerSetting("time", "Training time, %", 100, 0, 100,
                      help="From step 0 to step 3,000. The early steps get more of the slider.")
TRAINED_WIDTH = replace(WIDTH, default=100, maximum=500)
METHOD = ChoiceSetting("method", "Method", "standard", {"standard": "Standard", "custom": "Custom"},
                       help="Standard is plain gradient descent on all layers.")
STEP_SIZE = NumberSetting("step_size", "Step size", 1.0, 0.05, 4.0, log=True,
                          help="Relative to the loss’s curvature: SGD diverges above about 2.")
OPTIMISER = ChoiceSetting("optimiser", "Optimiser", "sgd", {"sgd": "SGD", "adam": "Adam"},
                          help="SGD takes plain gradient steps. Adam rescales each weight’s step.")
LAYERS = ChoiceSetting("layers", "Layers to train", "all", {"all": "All", "last": "Last"})
# fmt: on
CUSTOM_SETTINGS = STEP_SIZE, OPTIMISER, LAYERS

X, Y = np.array([-1.2, -0.7, -0.2, 0.6, 1.1]), np.array([-0.4, 0.9, -0.8, 1.2, 0.1])
GRID = graded_line(1.5, 81)
STEPS = list_frame_steps()
TIMES = np.linspace(0, TIME.maximum, len(STEPS))  # the slider's position at each frame
STEP_TICKS = {float(np.interp(step, STEPS, TIMES)): f"{step:,}" for step in (0, 10, 100, 1000)}
STEP_AXIS = Axis("steps", (-3, TIME.maximum + 3), ticks=STEP_TICKS)
MIN_LOSS = 1e-8  # below it, float32 rounding dominates
MAX_OUTPUT = 2.4
MAX_MEDIUM_WEIGHTS = 12_000  # of each network; the job of larger ones is heavy
INLINE_FRAME_COUNT = 12  # their playback covers the start-up of a static site's job worker
MIN_GAP = 0.005  # between two means that a reader can tell apart


class TrainingOptions(NamedTuple):
    """The arguments of `train_curves` after `grid`, in order."""

    width: int
    network_count: int = 20
    optimiser: str = "sgd"
    last_layer_only: bool = False
    step_size: float = 1.0
    step_count: int = STEPS[-1]
    seed: int = 0

    @property
    def has_theory(self) -> bool:
        """Whether gradient descent at infinite width converges."""
        return self.optimiser == "adam" or self.step_size < 2


def infer_method(query: Query) -> Query:
    """Select the custom method if `query` names a custom setting, unless it is a full link."""
    is_named = [setting.name in query for setting in CUSTOM_SETTINGS]
    is_full_link = TAB in query and all(is_named)  # it also holds the settings that are not in use
    return {METHOD.name: "custom" if any(is_named) and not is_full_link else "standard"}


def build_curves_view(state: State) -> View:
    network, is_custom = state.network, state[METHOD] == "custom"
    options = TrainingOptions(state[TRAINED_WIDTH], seed=state[SEED])
    if is_custom:
        options = options._replace(
            optimiser=state[OPTIMISER],
            last_layer_only=state[LAYERS] == "last",
            step_size=state[STEP_SIZE],
        )
    run = _get_run(state, options)
    frame, (gp_mean, gp_sd) = run.frames[-1], state.jobs.compute(_compute_posterior, network)
    count, gap = len(frame.curves), _compute_distance(run.final_mean, gp_mean)
    verdict = _format_verdict(options, network.depth, gap)
    answer = f"{verdict} {_format_progress(frame, gp_mean, options)}"
    marks: list[Mark] = [build_band("GP ± 2 sd", GRID, gp_mean, 2 * gp_sd, colors.GP)]
    description = f"{count} networks and the GP, on five points. {answer.replace('*', '')}"
    if has_gap := options.has_theory and not options.last_layer_only and gap >= MIN_GAP:
        edges = gp_mean, run.final_mean
        marks.append(Band("GP to NTK", GRID, edges, colors.NTK, opacity=0.4))
        description += f" The theory ends {format_number(gap, 2)} from the GP’s mean."
    marks += [
        Line("GP mean", GRID, gp_mean, colors.GP),
        Line(f"{count} networks", GRID, frame.curves, colors.TRAINED, width=1, opacity=0.35),
        Line("their mean", GRID, frame.curves.mean(axis=0), colors.TRAINED, width=3.4),
    ]
    if options.has_theory and frame.step:
        marks.append(Line("theory (NTK)", GRID, frame.infinite_width_mean, colors.NTK, dash="dash"))
    ensemble = Figure(
        "ensemble",
        f"After {format_count(frame.step, 'step')}" if frame.step else "Before training",
        [*marks, Points("data", X, Y, colors.DATA, size=11, outline=True)],
        Axis("input x", (-1.5, 1.5)),
        Axis("output y", (-MAX_OUTPUT, MAX_OUTPUT)),
        description=description,
        width=2.4,
    )
    distance = _build_distance_figure(run, gp_mean, gap if has_gap else None)
    keywords = ", ".join(f"{name}={value!r}" for name, value in options._asdict().items())
    keywords = keywords.replace("network_count", "count")  # a NamedTuple has a method `count`
    return View(
        [ensemble, distance, _build_loss_figure(run)],
        answer=answer,
        caption=_format_caption(frame.step, options, network.depth),
        readouts=[Readout("Steps", frame.step, ".0f")],
        warnings=list(_iterate_warnings(run, frame, options)),
        buttons=[PlayButton(TIME), build_redraw_button(state)],
        hidden_controls=[
            *([] if is_custom else CUSTOM_SETTINGS),
            *(() if network.depth else (TRAINED_WIDTH, LAYERS)),
        ],
        code=build_snippet(
            network,
            f"""
            from nngp_core.experiments.train_curves import train_curves
            from nngp_core.grids import graded_line
            x, y = {X.tolist()}, {Y.tolist()}
            grid = graded_line(1.5, 81)
            options = dict({keywords})
            run = compute_cached(train_curves, net, x, y, grid, *options.values())
            frames = [frame for frame in run.frames if frame.step <= {frame.step}]
            ensemble = frames[-1].curves
            gp_mean = condition(net, x, y, jitter={DEFAULT_JITTER}).mean(grid)
            errors = [frame.curves.mean(axis=0) - gp_mean for frame in frames]
            distance = np.sqrt(np.mean(np.square(errors), axis=1))
            loss = [max(frame.loss, {MIN_LOSS}) for frame in frames]""",
        ),
    )


def _get_run(state: State, options: TrainingOptions) -> TrainingRun:
    """Get the frames so far, up to the selected time. A drag at step 0 trains no new network."""
    jobs, network, dragging = state.jobs, state.network, state.context.dragging
    count = round(state[TIME] / TIME.maximum * (len(STEPS) - 1)) + 1
    is_new = jobs.get_cached(_train_briefly, network, options, 1) is None
    run = jobs.compute(_train_briefly, network, options, 1)
    if state[TIME] or not (dragging and is_new):
        weight_count = options.width * (2 + (network.depth - 1) * options.width)
        cost = Cost.MEDIUM if weight_count <= MAX_MEDIUM_WEIGHTS else Cost.HEAVY
        args = network, tuple(X), tuple(Y), tuple(GRID), *options
        with suppress(ResultPending):
            run = jobs.stream(train_curves, *args, cost=cost, wait=not dragging, count=count)
        is_behind = dragging and not is_new and len(run.frames) < min(count, INLINE_FRAME_COUNT)
        if is_behind and cost == Cost.MEDIUM and state.context.limits.slowdown > 1:
            with suppress(ResultPending):
                run = jobs.compute(_train_briefly, network, options, INLINE_FRAME_COUNT)
    if not run.frames:
        raise InputError("These networks’ outputs are too large to train: lower σ_w or the depth.")
    has_diverged = run.has_diverged and len(run.frames) < count
    return replace(run, frames=run.frames[:count], has_diverged=has_diverged)


def _train_briefly(network: Network, options: TrainingOptions, frame_count: int) -> TrainingRun:
    return list(islice(train_curves(network, X, Y, GRID, *options), frame_count))[-1]


def _compute_posterior(network: Network) -> tuple[Array, Array]:
    mean, variance = condition(network, X, Y, jitter=DEFAULT_JITTER).predict(GRID)
    return mean, np.sqrt(variance)


def _compute_distance(first: Array, second: Array) -> float:
    return float(np.sqrt(np.mean((first - second) ** 2)))


def _format_verdict(options: TrainingOptions, depth: int, gap: float) -> str:
    """Answer the page's question. `gap` is from the GP's mean to the theory's final mean."""
    gp = "the Gaussian process (GP)"
    if not options.has_theory:
        return f"**No.** Steps this large carry wide networks away from {gp}."
    if options.optimiser == "sgd" and (options.last_layer_only or not depth):
        return f"**Only if the last layer alone learns,** as here: wide networks head for {gp}."
    if gap < MIN_GAP and not (options.last_layer_only and depth):
        return f"**Not in general,** but this network’s training heads for the mean of {gp}."
    if options.optimiser == "adam":
        return f"**No.** Adam follows neither {gp} nor the theory of plain gradient steps."
    return f"**No.** In theory, training follows a related kernel, not {gp}."


def _format_progress(frame: TrainingFrame, gp_mean: Array, options: TrainingOptions) -> str:
    if not frame.step:
        return f"Press **Play** to train {len(frame.curves)} networks on five points."
    gp_gap, theory_gap = (
        format_number(_compute_distance(frame.curves.mean(axis=0), other), 2)
        for other in (gp_mean, frame.infinite_width_mean)
    )
    theory = f"**{theory_gap}** from the theory and " if options.has_theory else ""
    return f"The networks’ mean is {theory}**{gp_gap}** from the GP."


def _format_caption(step: int, options: TrainingOptions, depth: int) -> str:
    if not step:
        return (
            "Blue is what the Gaussian process concludes from the points. In each step of "
            "training, a network changes its weights a little to reduce its loss: its squared "
            f"error at the points. Any purple is the gap left after {STEPS[-1]:,} steps."
        )
    if options.optimiser == "adam":
        text = "The dashed line is the theory for plain gradient steps, which Adam rescales."
    elif not options.has_theory:
        text = "Each step is so large that, at infinite width, it overshoots the points."
    elif options.last_layer_only or not depth:
        text = (
            "With no hidden layer that learns, training uses the Gaussian process’s own kernel. "
            "The dashed line, the mean of infinitely wide networks, can take many steps to arrive."
        )
    else:
        text = (
            "The related kernel is the neural tangent kernel (NTK): how a step at one input moves "
            "the output at another. The dashed line is its prediction for the mean of infinitely "
            "wide networks; a finite one’s kernel also changes as it learns."
        )
    return f"{text} Distances are root mean squares."


def _iterate_warnings(
    run: TrainingRun, frame: TrainingFrame, options: TrainingOptions
) -> Iterator[str]:
    if run.has_diverged:
        remedy = "Lower the step size" if options.step_size > 1 else "Try wider networks"
        yield f"**Training diverged** after step {run.frames[-1].step:,}. {remedy}."
        return
    if np.median(np.abs(frame.curves)) > 3 * MAX_OUTPUT:
        yield "Most of these networks’ outputs are off the scale. Lower σ_w or the depth."
    if not options.has_theory:
        yield "Infinitely wide networks diverge at this step size, so there is no theory."


def _build_distance_figure(run: TrainingRun, gp_mean: Array, gap: float | None) -> Figure:
    """`gap` is the theory's final distance, if it differs from the GP's prediction."""
    distances = [_compute_distance(f.curves.mean(axis=0), gp_mean) for f in run.frames]
    return Figure(
        "distance",
        "Networks’ mean: distance from the GP",
        [
            Line("GP", STEP_AXIS.range, 0, colors.GP),
            *([Line("NTK", STEP_AXIS.range, gap, colors.NTK, dash="dash")] if gap else []),
            *_build_history_marks(distances),
        ],
        STEP_AXIS,
        Axis("", (-0.05, max(1.0, 1.1 * distances[0]))),
        description=(
            f"The distance starts at {format_number(distances[0], 2)}, and is "
            f"{format_number(distances[-1], 2)} at step {run.frames[-1].step:,}."
        ),
        phone_aspect=2.0,
        handles=[Handle(TIME, "x")],
    )


def _build_loss_figure(run: TrainingRun) -> Figure:
    losses = [max(frame.loss, MIN_LOSS) for frame in run.frames]
    top = 10 ** max(np.ceil(np.log10(max(losses))), 2)
    return Figure(
        "loss",
        "Training loss, down to 10⁻⁸",
        _build_history_marks(losses),
        STEP_AXIS,
        Axis("", (MIN_LOSS / 2, top), scale="log"),
        description=(
            f"The loss starts at {format_number(losses[0])}, and is "
            f"{format_number(run.frames[-1].loss)} at step {run.frames[-1].step:,}."
        ),
        below=True,
        phone_aspect=2.0,
        handles=[Handle(TIME, "x")],
    )


def _build_history_marks(values: list[float]) -> list[Mark]:
    times = TIMES[: len(values)]
    return [
        Line("so far", times, values, colors.TRAINED, legend=False),
        Points("now", times[-1], values[-1], colors.TRAINED, size=12, legend=False),
    ]
