"""The engine's error messages, which name Python arguments, in the terms of a page."""

import re

from nngp_core import InputError

_REPLACEMENTS = {
    r"\bsigma_([wb])\b": r"σ_\1",
    r"\bnoise_variance\b": "the noise",
    r"\brange of float64\b": "range of a computer’s numbers",
    r"^float64\b": "The computer’s precision",
    r"^knots\b": "The activation’s knots",
    r", but has shape .*": ".",
    r"[Rr]un `nngp fetch \w+`": "download the images",
    # Remedies that only Python offers
    r"Standardise x and y, raise": "Raise",
    r", ([^,]*), or accept [^,]* jitter=[\w-]+": r", or \1",
}


def describe_error(error: InputError) -> str:
    """Return the message of `error`, without the code names that no control has."""
    message = str(error)
    for pattern, replacement in _REPLACEMENTS.items():
        message = re.sub(pattern, replacement, message)
    return message
