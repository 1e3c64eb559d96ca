"""One colour means one thing on every page. After Okabe and Ito; legible on light and dark."""

type ColorScale = tuple[str, ...]  # evenly spaced stops

GP = "#2b7fd4"
FINITE = "#e07b00"
TRAINED = "#009e73"
NTK = "#b55fc9"
ACCENT = "#d1487f"  # a selection, or whatever else the GP is compared with
GUIDE = "#888c94"

# The browser replaces this by the theme’s text colour.
DATA = "foreground"

DIVERGING: ColorScale = ("#8c3b00", "#e9a663", "#f5f5f2", "#74abe0", "#123f7a")
# The two classes of a classification. They differ in lightness, and along the blue–yellow axis.
CLASSES = "#ffe32e", "#cc2f9a"
CLASS_SCALE: ColorScale = ("#ecdf6b", "#f5f5f2", "#dc8cc6")  # lighter than the points on it
BLUES: ColorScale = ("#f5f5f2", "#74abe0", "#123f7a")
GRAYS: ColorScale = ("#ffffff", "#14171c")
# Samples of the viridis scale (Smith and van der Walt, CC0).
SEQUENTIAL: ColorScale = ("#440154", "#414487", "#2a788e", "#22a884", "#7ad151", "#fde725")
