"""The settings of the Kernel page."""

from pages.model.setting_types import ChoiceSetting, IntegerSetting
from pages.model.settings import DATASET, DEPTH

# fmt: off
DOMAIN = ChoiceSetting("domain", "Inputs", "circle",
                       {"line": "Line", "circle": "Circle", **DATASET.options})
SHOW = ChoiceSetting("show", "Show", "correlation",
                     {"covariance": "Covariance", "correlation": "Correlation"},
                     help="Correlation is covariance, rescaled to run from −1 to 1.")
ROW = IntegerSetting("row", "Row (input A)", 25, 0, 100)
COLUMN = IntegerSetting("column", "Column (input B)", 50, 0, 100)
PAIR = ChoiceSetting("pair", "Follow", "cell", {"cell": "A cell", "numbers": "Two numbers"},
                     help="The two inputs that are followed through the layers.")
LAYER = IntegerSetting("layer", "Layer", 1, 0, DEPTH.maximum, help="0 is the input layer.")
