"""Exact moments of the output of a finite network with Gaussian weights."""

import numpy as np

from nngp_core.arrays import validate_integer
from nngp_core.network import Network


def compute_excess_kurtosis(
    net: Network, width: int, mean_square: float = 1.0, finite_layer: int | None = None
) -> float | None:
    """Compute E[f⁴] / E[f²]² − 3 of the output at one input, where it has a closed form.

    Given the layer below, a unit is Gaussian with a random variance q, so the excess kurtosis is
    3 Var q / (E q)². For a homogeneous activation, the moments of q follow a linear recursion.

    Parameters
    ----------
    net : Network
    width : int
        The number of units in each hidden layer.
    mean_square : float, default 1
        |x|² / d of the input.
    finite_layer : int, optional
        The one hidden layer, counted from 1, that has `width` units. The others are then infinite.

    Returns
    -------
    float or None
        None if the output is always 0, or if `net` has hidden layers with residual connections,
        layer norm or an activation that is not homogeneous.

    Raises
    ------
    InputError
        If `width` is not a positive integer.

    Examples
    --------
    >>> round(compute_excess_kurtosis(Network(3, 1.4, 0.3, "relu"), width=3), 2)
    43.35
    """
    width = validate_integer("width", width, 1)
    variance = net.sigma_b**2 + net.sigma_w**2 * mean_square
    if not variance:
        return None
    if not net.depth:
        return 0.0
    if net.phi.growth != "homogeneous" or net.residual_scale is not None or net.layer_norm:
        return None
    left, right = map(float, net.phi.function(np.array([-1.0, 1.0])) ** 2)
    if not left + right:
        return None
    gain = net.sigma_w**2 * (left + right) / 2
    unit_variability = 6 * (left**2 + right**2) / (left + right) ** 2 - 1  # of φ(z)²

    # Both quantities are relative to E q, which itself can overflow.
    bias_share, variability = net.sigma_b**2 / variance, 0.0  # σ_b² / E q and Var q / (E q)²
    for layer in range(1, net.depth + 1):
        bias_share /= gain + bias_share
        if finite_layer in (None, layer):
            variability += (1 + variability) * unit_variability / width
        variability *= (1 - bias_share) ** 2
    return 3 * variability
