"""Build an `Activation` from a caller's elementwise function."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nngp_core.activations.closed_forms import ArcCosineExpectation
from nngp_core.activations.entry import Activation, Elementwise, Growth
from nngp_core.activations.integrand import Integrand, find_panel_edges
from nngp_core.activations.numerical import NumericalExpectation, build_numerical_activation
from nngp_core.activations.piecewise_linear import PiecewiseLinear
from nngp_core.arrays import Array
from nngp_core.errors import InputError
from nngp_core.runtime.cache import memoize

_PROBES = np.linspace(-3.9, 4.1, 24)
_MAGNITUDES = np.geomspace(1e-9, 1e9, 1801)
_DIFFERENCE_STEP = 2.0**-20


@dataclass(frozen=True)
class CustomFunction:
    """A caller's function, made hashable and given a derivative."""

    function: Elementwise = field(compare=False)
    label: str
    identity: Hashable
    fingerprint: bytes  # its values at `_PROBES`: cached tables expire if a closure changes

    def __call__(self, z: NDArray[Any]) -> NDArray[Any]:
        return _call_function(self.function, self.label, z)


@dataclass(frozen=True)
class CustomDerivative:
    """The derivative of a `CustomFunction`: exact if it is known, else by finite differences."""

    custom: CustomFunction

    def __call__(self, z: NDArray[Any]) -> NDArray[Any]:
        if isinstance(self.custom.function, PiecewiseLinear):
            return self.custom.function.derivative(z)
        # The second-order stencil points away from 0, so a kink at 0 is exact at any variance.
        x: Array = z.astype(np.float64)
        step = np.copysign(_DIFFERENCE_STEP * np.abs(x).clip(min=1.0), x)
        at_x, near, far = (self.custom(x + multiple * step) for multiple in range(3))
        slope = (4 * (near - at_x) - (far - at_x)) / (2 * step)
        return np.asarray(slope, dtype=np.result_type(z, np.float32))


class FunctionProperties(NamedTuple):
    scale: float
    growth: Growth
    odd: bool
    has_derivative: bool  # whether E[φ′²] converges


def build_custom_activation(function: Elementwise) -> Activation:
    """Build the entry for `function`. Entries of the same function compare equal."""
    is_piecewise_linear = isinstance(function, PiecewiseLinear)
    name = getattr(function, "__name__", type(function).__name__)
    label = "custom curve" if is_piecewise_linear else name
    subject = f"The activation {label}"
    identity = function if is_piecewise_linear else id(function)
    fingerprint = _call_function(function, subject, _PROBES).tobytes()
    custom = CustomFunction(function, subject, identity, fingerprint)
    derivative = CustomDerivative(custom)
    scale, growth, odd, has_derivative = _analyse_function(custom)
    if growth == "homogeneous":
        left, right = custom(np.array([-1.0, 1.0])).tolist()
        return Activation(
            label, custom, derivative, ArcCosineExpectation(-left, right), growth, odd
        )
    kinks = _get_kinks(custom)
    slope = Integrand(f"The derivative of the activation {label}", derivative, scale, kinks)
    expectation = NumericalExpectation(
        Integrand(subject, custom, scale, kinks), slope if has_derivative else None
    )
    return build_numerical_activation(label, custom, derivative, growth, odd, expectation)


def _call_function(function: Elementwise, subject: str, z: NDArray[Any]) -> NDArray[Any]:
    """Call `function` on a copy of `z`, which it may modify, and validate the result's type."""
    try:
        with np.errstate(all="ignore"):  # 1 / (1 + exp(−z)) overflows harmlessly
            values = np.asarray(function(z.copy()))
    except Exception as error:
        raise InputError(
            f"{subject} must map a NumPy array elementwise, but raised {type(error).__name__}: "
            f"{error}. Write it with NumPy functions, such as np.maximum and np.where."
        ) from error
    if values.shape != z.shape or values.dtype.kind not in "biuf":
        raise InputError(
            f"{subject} must map an array elementwise to real numbers, but maps shape {z.shape} "
            f"to shape {values.shape} with dtype {values.dtype}."
        )
    return values.astype(np.result_type(z, np.float32), copy=False)


def _get_kinks(custom: CustomFunction) -> tuple[float, ...] | None:
    return custom.function.kinks if isinstance(custom.function, PiecewiseLinear) else None


@memoize(megabytes=1)
def _analyse_function(custom: CustomFunction) -> FunctionProperties:
    """Classify a function. Raise InputError unless it is elementwise and finite near 0."""
    values = Integrand(custom.label, custom).evaluate(_PROBES)
    scale = float(np.abs(values).max()) or 1.0
    for subset in (np.arange(24)[::-1].reshape(2, 3, 4), np.arange(3, 8), np.arange(20, 22)):
        if not np.allclose(custom(_PROBES[subset]), values[subset], 1e-6, 1e-9 * scale):
            raise InputError(
                f"{custom.label} is not elementwise: its value at one entry depends on the other "
                "entries, or is random. Use a deterministic function of one number."
            )
    integrand = Integrand(custom.label, custom, scale, _get_kinks(custom))
    edges = _partition_widest_range(integrand)
    magnitudes = np.union1d(_MAGNITUDES, np.abs(edges[edges != 0]))
    left, right = custom(-magnitudes), custom(magnitudes)
    with np.errstate(all="ignore"):
        odd = np.allclose(left, -right, 1e-12, 1e-15 * scale) and not custom(np.zeros(1))[0]
        growth = _classify_growth(magnitudes, np.array([left, right]))
    return FunctionProperties(scale, growth, odd, _has_finite_slope(integrand, edges))


def _partition_widest_range(integrand: Integrand) -> Array:
    """Find panel edges as far out as possible. Each kernel checks the range that it reaches."""
    for max_sd in (16.0, 1.0):
        with suppress(InputError):
            return find_panel_edges(integrand, max_sd)
    return find_panel_edges(integrand, 0.25)


def _classify_growth(magnitudes: Array, values: Array) -> Growth:
    """Classify a function by its (2, n) `values` at ∓`magnitudes`."""
    slopes = values / magnitudes
    if np.isfinite(slopes).all() and np.allclose(slopes, slopes[:, :1], 1e-12, 0):
        return "homogeneous"
    # A knot's rounding error may leave a slope of 1e-16, which is not growth.
    inner_bound = np.abs(values[:, magnitudes < 1e4]).max()
    return "bounded" if np.abs(values).max() <= 1.1 * inner_bound < np.inf else "unbounded"


def _has_finite_slope(integrand: Integrand, edges: Array) -> bool:
    """Test that the narrowest panels, which bracket singularities, add nothing to ∫φ′²."""
    if integrand.kinks is not None:
        return True
    widths = np.diff(edges)
    rises = np.diff(integrand.evaluate(edges)) / integrand.scale
    return bool(np.sum(rises**2 / widths, where=widths < 1e-8) < 1e-3)
