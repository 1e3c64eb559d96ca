"""Estimates of excess kurtosis, as text with their own sampling error."""

from nngp_core.arrays import Array
from nngp_core.finite.gaussianity import estimate_excess_kurtosis, estimate_kurtosis_error
from pages.model.formatting import format_fixed
from pages.views.common.draws import MIN_STATISTIC_COUNT


def format_estimate(value: float, standard_error: float) -> str:
    """Format `value` ± two standard errors, to no more decimals than they justify."""
    decimals = 2 if standard_error < 0.25 else 1 if standard_error < 2.5 else 0
    return f"{format_fixed(value, decimals)} ± {format_fixed(2 * standard_error, decimals)}"


def build_kurtosis_readout(label: str, exact: float | None, values: Array) -> tuple[str, str]:
    """Return the label and text of the `exact` kurtosis, or else of an estimate from `values`."""
    if exact is None:
        return f"{label}, estimated", format_estimated_kurtosis(values)
    return f"{label}, exact", format_fixed(exact)


def format_estimated_kurtosis(values: Array) -> str:
    if len(values) < MIN_STATISTIC_COUNT:
        return "…"
    if not values.any():
        return "none"
    column = values[:, None]
    return format_estimate(estimate_excess_kurtosis(column)[0], estimate_kurtosis_error(column)[0])
