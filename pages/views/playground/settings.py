"""The settings of the two-class tab."""

from nngp_core.data.two_class import EXTENT
from nngp_core.experiments.playground import SNAPSHOT_INTERVAL, STEP_COUNT
from pages.model.setting_types import ChoiceSetting, IntegerSetting, NumberSetting, PointsSetting

PAINTED_PATTERN = "painted"
CLASS_NAMES = ("brown", "blue")
MAX_PAINTED_POINTS = 150  # of each class

# fmt: off
PATTERN = ChoiceSetting("pattern", "Points", "spirals",
                        {"circle": "Circle", "xor": "XOR", "moons": "Moons", "spirals": "Spirals",
                         PAINTED_PATTERN: "Paint your own"}, shared=True)  # Reset keeps it
SCATTER = NumberSetting("scatter", "Scatter", 0.1, 0.0, 0.5,
                        help="How far points stray from the pattern.")
BRUSH = ChoiceSetting("brush", "Paint with", "blue", {name: name.title() for name in CLASS_NAMES})
PAINTED = tuple(PointsSetting(name, f"{name.title()} points", (), (-EXTENT, EXTENT),
                              (-EXTENT, EXTENT), MAX_PAINTED_POINTS) for name in CLASS_NAMES)
PREDICTION = ChoiceSetting("prediction", "Infinite network", "nngp",
                           {"nngp": "NNGP", "sd": "Uncertainty", "ntk": "NTK"},
                           help="The NNGP, its uncertainty, or the neural tangent kernel (NTK).")
WIDTH = IntegerSetting("width", "Width", 8, 1, 100, log=True,
                       help="The finite network’s units in each layer.")
STEP = IntegerSetting("training_step", "Training step", 0, 0, STEP_COUNT, step=SNAPSHOT_INTERVAL,
                      log=True, help="Updates of the finite network’s weights.")
