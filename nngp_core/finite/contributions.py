"""The terms that the last layer of a finite network adds up to its output."""

from dataclasses import replace

import numpy as np

from nngp_core.arrays import Array, validate_integer
from nngp_core.errors import InputError
from nngp_core.finite.ensemble import Ensemble
from nngp_core.network import Network, validate_dense_network


def sample_contributions(
    net: Network, x: float, width: int = 8, count: int = 5, seed: int = 0
) -> Array:
    """Draw the terms of the output b + Σⱼ wⱼ φ(zⱼ) at one scalar input.

    Given the layers below, the zⱼ are independent Gaussians, so the cost is linear in `width`.

    Parameters
    ----------
    net : Network
        Without residual connections or layer norm.
    x : float
    width : int
        The units in each hidden layer.
    count : int
        The number of networks.
    seed : int
        With one seed, a wider network keeps the draws of a narrower one's units.

    Returns
    -------
    ndarray of shape (count, 1 + width)
        The bias, then one term for each unit. At depth 0 the shape is (count, 2): b and w x.

    Raises
    ------
    InputError
        If an argument is invalid, or `net` has residual connections or layer norm.

    Examples
    --------
    >>> sample_contributions(Network(depth=2), 1.0, width=4, count=3).shape
    (3, 5)
    """
    if validate_dense_network(net).residual_scale is not None or net.layer_norm:
        raise InputError("net must have neither residual_scale nor layer_norm")
    below = Ensemble(replace(net, depth=max(net.depth - 1, 0)), np.array([x]), width, count, seed)
    fan_in = below.width if net.depth else 1
    generator = np.random.default_rng([validate_integer("seed", seed), 0, 1])
    noise = generator.standard_normal((1 + fan_in, 2, below.count))
    weights, standardised = noise[1:, 0], noise[1:, 1]
    features = below.x
    if net.depth:
        variances = np.concatenate(list(below.kernels())).ravel()
        features = net.phi.function(np.sqrt(variances) * standardised)
    terms = net.sigma_w / np.sqrt(fan_in) * weights * features
    return np.vstack([net.sigma_b * noise[0, 0], terms]).T
