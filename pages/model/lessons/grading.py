"""Compare a student's number with a readout, or their choice with the correct ones."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import cast

from nngp_core import InputError
from pages.model.lessons.lesson import Choice, ReadoutCheck
from pages.model.readout import Readout
from pages.model.view import Alert, View

_GROUPED_DIGITS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")


@dataclass(frozen=True)
class Response:
    """What a student entered. The other fields are set once a checked step's view is computed."""

    text: str
    expected: str = ""  # the readout's text, or the correct option
    is_correct: bool | None = None
    error: str = ""  # why the view gave no value

    @property
    def is_graded(self) -> bool:
        return bool(self.expected or self.error)


def grade_choice(choices: Sequence[Choice], text: str) -> Response:
    correct = [choice.text.markdown for choice in choices if choice.is_correct]
    if text not in (choice.text.markdown for choice in choices):
        raise InputError("The options have changed. Choose again.")
    return Response(text, " or ".join(correct), text in correct)


def get_checked_readout(check: ReadoutCheck, view: View) -> Readout:
    """Return the readout that `check` names, which holds a finite number."""
    readout = check.find_readout(view.readouts)
    if readout is None:
        alerts = [element.text for element in view.panel if isinstance(element, Alert)]
        labels = ", ".join(f"“{other.label}”" for other in view.readouts) or "none"
        cause = " ".join(alerts) or f"It has {labels}."
        raise InputError(f"The view has no readout “{check.label}”. {cause}")
    if isinstance(readout.value, str | None) or not math.isfinite(readout.value):
        raise InputError(f"The readout “{check.label}” is “{readout.text}”, which is not a number.")
    return readout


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


def is_within_tolerance(check: ReadoutCheck, response: str, readout: Readout) -> bool:
    """Compare `response` with the readout's value, exact or rounded as shown. 92% equals 0.92."""
    is_percentage, exact = readout.format.endswith("%"), cast(float, readout.value)
    rounded = float(format(exact, readout.format).removesuffix("%"))
    if response.endswith("%"):
        scales = [1.0 if is_percentage else 0.01]
    else:
        scales = [1.0, 100.0] if is_percentage else [1.0]
    return any(
        abs(scale * value - expected) <= check.compute_tolerance(expected)
        for expected in (100 * exact if is_percentage else exact, rounded)
        for value in parse_response(response)
        for scale in scales
    )
