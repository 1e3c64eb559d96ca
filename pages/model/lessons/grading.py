"""Compare a student's number with the text of a readout."""

import math
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass

from nngp_core import InputError
from pages.model.lessons.lesson import ReadoutCheck
from pages.model.view import Alert, View

# A number as pages.model.formatting writes it: −1,234.5, 92.3% or 1.2 × 10⁻⁵.
NUMBER_PATTERN = re.compile(
    r"(?<![\w.])([−-]?[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?)(?: × 10([⁻⁰¹²³⁴-⁹]+))?(%?)"
)
_GROUPED_DIGITS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")


@dataclass(frozen=True)
class Response:
    """What a student entered. The other fields are set once a checked step's view is computed."""

    text: str
    expected: str = ""  # the readout's value
    is_correct: bool | None = None
    error: str = ""  # why the view gave no value

    @property
    def is_graded(self) -> bool:
        return bool(self.expected or self.error)


def read_readout(check: ReadoutCheck, view: View) -> str:
    """Return the text of the checked readout, which holds a number."""
    value = check.find_value(view.readouts)
    if value is None:
        alerts = [element.text for element in view.panel if isinstance(element, Alert)]
        labels = ", ".join(f"“{label}”" for label in view.readouts) or "none"
        cause = " ".join(alerts) or f"It has {labels}."
        raise InputError(f"The view has no readout “{check.label}”. {cause}")
    if not NUMBER_PATTERN.search(value):
        raise InputError(f"The readout “{check.label}” is “{value}”, which is not a number.")
    return value


def parse_response(text: str) -> list[float]:
    """Return each value that `text` can mean: “1,327” is 1.327 or 1327. A % sign is ignored."""
    text = text.replace("−", "-").removesuffix("%").strip()
    notations = [text.replace(",", ".")]
    if _GROUPED_DIGITS.fullmatch(text):
        notations.append(text.replace(",", ""))
    values = []
    for notation in notations:
        numerator, slash, denominator = notation.partition("/")
        with suppress(ValueError, ZeroDivisionError):
            values.append(float(numerator) / (float(denominator) if slash else 1.0))
    if not values or not all(map(math.isfinite, values)):
        raise InputError("Enter a number, such as 0.25, 1/4 or 2.5e-1.")
    return values


def is_within_tolerance(check: ReadoutCheck, response: str, readout: str) -> bool:
    """Compare `response` with the first number in `readout`. 92% and 0.92 are the same number."""
    mantissa, exponent, percent_sign = NUMBER_PATTERN.findall(readout)[0]
    notation = unicodedata.normalize("NFKC", f"{mantissa}e{exponent or 0}")
    expected = float(notation.replace("−", "-").replace(",", ""))
    tolerance = check.tolerance * (abs(expected) / 100 if check.is_relative else 1)
    if response.endswith("%"):
        scales = [1.0 if percent_sign else 0.01]
    else:
        scales = [1.0, 100.0] if percent_sign else [1.0]
    return any(
        abs(scale * value - expected) <= tolerance + 1e-12 * abs(expected)
        for value in parse_response(response)
        for scale in scales
    )
