"""The settings that several pages or commands share. A page defines the rest beside its views."""

from typing import Any

from nngp_core.activations import ACTIVATIONS
from nngp_core.data.examples import SINE_WITH_GAP
from nngp_core.data.images import DATASETS
from pages.model.setting_types import (
    ChoiceSetting,
    IntegerSetting,
    NumberSetting,
    PointsSetting,
    Setting,
    TextSetting,
)

# fmt: off

# The network
SIGMA_W = NumberSetting("sigma_w", "Weight scale σ_w", 1.4, 0.1, 4.0,
                        help="How large the random weights are.")
SIGMA_B = NumberSetting("sigma_b", "Bias scale σ_b", 0.3, 0.0, 2.0,
                        help="How large the random biases are.")
DEPTH = IntegerSetting("depth", "Depth", 3, 0, 100, help="The number of hidden layers.")
ACTIVATION = ChoiceSetting("activation", "Activation φ", "relu",
                           {name: entry.label for name, entry in ACTIVATIONS.items()},
                           help="The curve that each hidden unit applies.")
NETWORK: tuple[Setting[Any], ...] = (SIGMA_W, SIGMA_B, DEPTH, ACTIVATION)

# The pages also offer an activation that the user shapes by dragging its knots.
CUSTOM_ACTIVATION = "custom"
PAGE_ACTIVATION = ChoiceSetting(ACTIVATION.name, ACTIVATION.label, ACTIVATION.default,
                                {**ACTIVATION.options, CUSTOM_ACTIVATION: "Shape your own"},
                                help=ACTIVATION.help)
KNOTS = PointsSetting("knots", "Activation knots",
                      ((-3.0, -0.5), (-2.0, -0.5), (-1.0, -0.5), (0.0, 0.0), (1.0, 1.0), (2.0, 1.5),
                       (3.0, 1.5)),
                      (-3.0, 3.0), (-2.0, 2.0), 15)
PAGE_NETWORK: tuple[Setting[Any], ...] = (SIGMA_W, SIGMA_B, DEPTH, PAGE_ACTIVATION, KNOTS)

# Every page
PRESENT = ChoiceSetting("present", "Presenter mode", "off", {"off": "Off", "on": "On"}, shared=True)
PIN = TextSetting("pin", "Pinned settings", "", 8000)
EMBED = ChoiceSetting("embed", "Embedded", "false", {"false": "No", "true": "Yes"}, shared=True)
FIGURE = TextSetting("figure", "Embedded figure", "", 100)
LESSON = TextSetting("lesson", "Lesson", "", 100)
STEP = IntegerSetting("step", "Step", 1, 1, 1001)  # the last is a lesson's ending
ANSWER = ChoiceSetting("answer", "Answer", "hidden", {"hidden": "Hidden", "shown": "Shown"})
LESSON_SEED = TextSetting("lesson_seed", "Lesson seed", "", 100)
LESSON_NAMES = (LESSON.name, STEP.name, ANSWER.name, LESSON_SEED.name)
GLOBAL: tuple[Setting[Any], ...] = (PRESENT, PIN, EMBED, FIGURE, LESSON, STEP, ANSWER, LESSON_SEED)
# Those that say how a view is presented, and not what it shows
PRESENTATION_NAMES = frozenset(setting.name for setting in GLOBAL if setting is not PIN)

# Finite networks and draws
WIDTH = IntegerSetting("width", "Width", 10, 1, 10_000, log=True,
                       help="The number of units in each hidden layer.")
SEED = IntegerSetting("seed", "Seed", 0, 0, 999_999, help="Fixes the random numbers.")
PROBE_1 = NumberSetting("x1", "First input x₁", 0.5, -2.0, 2.0)
PROBE_2 = NumberSetting("x2", "Second input x₂", 1.0, -2.0, 2.0)

# Images
DATASET = ChoiceSetting("dataset", "Images", "mnist",
                        {name: dataset.label for name, dataset in DATASETS.items()},
                        help="The image set.", shared=True)
TRAIN = IntegerSetting("train", "Training images", 1000, 100, 5000, step=10, log=True,
                       help="The number of training images, equal for each class.")
TEST = IntegerSetting("test", "Test images", 2000, 100, 10_000, log=True,
                      help="The number of test images, evenly spaced.")
DOWNLOAD = ChoiceSetting("download", "Download CIFAR-10", "off", {"off": "No", "on": "Yes"},
                         private=True)

# Regression
POINTS = PointsSetting("points", "Points", SINE_WITH_GAP, (-1.5, 1.5), (-4.0, 4.0), 100,
                       shared=True)
NOISE = NumberSetting("noise", "Noise", 0.1, 0.0, 1.0, step=0.005, shared=True,
                      help="The standard deviation of the noise on each observation.")
