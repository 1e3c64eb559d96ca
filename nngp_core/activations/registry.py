"""The built-in activations, and the lookup of a caller's `activation` argument."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nngp_core.activations import closed_forms
from nngp_core.activations.custom import build_custom_activation
from nngp_core.activations.entry import Activation, Elementwise
from nngp_core.activations.numerical import build_numerical_activation
from nngp_core.errors import InputError
from nngp_core.numerics import erf, normal_cdf

# tanh is a mixture of scaled erfs. These six terms are a least-squares fit to its two expectations
# (not to tanh itself), for variances from 1e-6 to 1e4. They are within 1e-8 of both.
_TANH_SCALES = [
    0.3830138932295907, 0.5316145287477689, 0.7371421445031625,
    1.0165787839352045, 1.3801793116173087, 1.860735646013547,
]  # fmt: skip
_TANH_WEIGHTS = [
    0.010094337122814422, 0.13383754663629613, 0.3757361568959208,
    0.3623659159528722, 0.11161523696298345, 0.0063508054585547265,
]  # fmt: skip


def _build_rectifier(label: str, leak: float) -> Activation:
    return Activation(
        label,
        lambda z: np.maximum(z, leak * z),
        lambda z: np.maximum(z > 0, z.dtype.type(leak)),
        closed_forms.ArcCosineExpectation(leak),
        growth="homogeneous",
        odd=False,
    )


def _sigmoid(z: NDArray[Any]) -> NDArray[Any]:
    return np.asarray((1 + np.tanh(z / 2)) / 2)


ACTIVATIONS = {
    "relu": _build_rectifier("ReLU", leak=0.0),
    "leaky_relu": _build_rectifier("leaky ReLU", leak=0.2),
    "tanh": Activation(
        "tanh",
        np.tanh,
        lambda z: 1 - np.tanh(z) ** 2,
        closed_forms.build_erf_mixture(_TANH_SCALES, _TANH_WEIGHTS),
        growth="bounded",
        odd=True,
        cost=25,
    ),
    "erf": Activation(
        "erf",
        erf,
        lambda z: 2 / np.pi**0.5 * np.exp(-z * z),
        closed_forms.build_erf_mixture([1.0], [1.0]),
        growth="bounded",
        odd=True,
    ),
    "gelu": Activation(
        "GELU",
        lambda z: z * normal_cdf(z),
        lambda z: normal_cdf(z) + z * np.exp(-z * z / 2) / (2 * np.pi) ** 0.5,
        closed_forms.expect_gelu,
        growth="unbounded",
        odd=False,
        cost=2,
    ),
    "sin": Activation("sin", np.sin, np.cos, closed_forms.expect_sin, growth="bounded", odd=True),
    "linear": Activation(
        "linear",
        lambda z: z,
        np.ones_like,
        closed_forms.expect_linear,
        growth="homogeneous",
        odd=True,
    ),
    "silu": build_numerical_activation(
        "SiLU",
        lambda z: z * _sigmoid(z),
        lambda z: _sigmoid(z) * (1 + z * _sigmoid(-z)),
        growth="unbounded",
        odd=False,
    ),
    "elu": build_numerical_activation(
        "ELU",
        lambda z: np.maximum(z, np.expm1(np.minimum(z, 0))),
        lambda z: np.exp(np.minimum(z, 0)),
        growth="unbounded",
        odd=False,
    ),
    "softplus": build_numerical_activation(
        "softplus", lambda z: np.logaddexp(z, 0), _sigmoid, growth="unbounded", odd=False
    ),
}


def resolve_activation(activation: str | Elementwise | Activation) -> Activation:
    """Find or build the `Activation` for a name or an elementwise function.

    Parameters
    ----------
    activation : str, callable or Activation
        A key of `ACTIVATIONS`, or a function that maps a NumPy array elementwise. An `Activation`
        is returned unchanged.

    Returns
    -------
    Activation

    Raises
    ------
    InputError
        If the name is unknown, or the function is not elementwise, is not finite or has no
        Gaussian expectation.

    Examples
    --------
    >>> resolve_activation("gelu").label
    'GELU'
    >>> resolve_activation(np.abs).growth
    'homogeneous'
    """
    if isinstance(activation, Activation):
        return activation
    if callable(activation):
        return build_custom_activation(activation)
    if isinstance(activation, str) and activation in ACTIVATIONS:
        return ACTIVATIONS[activation]
    raise InputError(
        f"activation must be one of {', '.join(ACTIVATIONS)}, or an elementwise function, "
        f"not {activation!r}"
    )
