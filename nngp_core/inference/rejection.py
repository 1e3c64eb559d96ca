"""Posterior draws by rejection: keep the draws of the prior that agree with the data."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nngp_core.arrays import validate_array, validate_integer, validate_scale
from nngp_core.errors import InputError


def select_posterior_draws(
    values: ArrayLike, y: ArrayLike, noise: float, seed: int = 0
) -> NDArray[np.bool]:
    """Accept each draw of the prior with probability exp(−|values − y|² / (2 noise²)).

    That is proportional to the likelihood, so the accepted draws are exact posterior draws.

    Parameters
    ----------
    values : array_like of shape (count, n)
        Each draw's values at the observed inputs.
    y : array_like of shape (n,)
    noise : float
        The standard deviation of the noise on each observation. It must be positive.
    seed : int
        With one seed, a further observation can only remove draws.

    Returns
    -------
    ndarray of bool, of shape (count,)

    Raises
    ------
    InputError
        If an argument is invalid, or the shapes disagree.

    Examples
    --------
    >>> select_posterior_draws([[1.0], [5.0]], [1.0], noise=0.1)
    array([ True, False])
    """
    draws, targets = validate_array("values", values), validate_array("y", y)
    if draws.ndim != 2 or draws.shape[1:] != targets.shape:
        shapes = f"{draws.shape} and {targets.shape}"
        raise InputError(f"values and y must have shapes (count, n) and (n,), not {shapes}")
    distances = np.linalg.norm(draws - targets, axis=1) / validate_scale("noise", noise)
    generator = np.random.default_rng([validate_integer("seed", seed), 0, 2])
    return np.asarray(distances <= generator.rayleigh(size=len(draws)))
