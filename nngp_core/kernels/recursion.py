"""The recursion through the layers of an infinitely wide network, for every architecture."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from nngp_core.arrays import Array, Indices, reciprocal
from nngp_core.network import AnyNetwork, validate_variance_range
from nngp_core.numerics import multiply_matrices
from nngp_core.runtime.cache import memoize

# The relative squared distance below which a Gram matrix cannot distinguish two inputs.
GRAM_RESOLUTION = 2e-14

# Averages second moments over a filter's window. Dense networks have none.
type Convolution = Callable[[Array], Array]


class KernelPair(NamedTuple):
    """The two kernels of one layer. If the NTK was not requested, `ntk` is `nngp`."""

    nngp: Array
    ntk: Array


class DuplicatePairs(NamedTuple):
    """The entries whose inputs are equal (sign 1) or, in an odd network, opposite (sign −1).

    Rounding error grows exponentially when χ > 1, so each layer resets these correlations to ±1.
    """

    indices: tuple[Indices, ...]
    signs: Array


def compute_mean_square(x: Array) -> Array:
    """Compute the mean of x² over the last axis. The recursion rejects an overflow."""
    with np.errstate(over="ignore"):
        square: Array = np.vecdot(x, x) / x.shape[-1]
    return square


def compute_gram(x1: Array, x2: Array) -> Array:
    """Compute x·x′/d for (n1, d) and (n2, d) inputs. The recursion rejects an overflow."""
    with np.errstate(over="ignore", invalid="ignore"):
        gram = multiply_matrices(x1, x2.T)
    gram /= x1.shape[1]
    return gram


def find_duplicate_pairs(
    network: AnyNetwork, gram: Array, square1: Array, square2: Array
) -> DuplicatePairs:
    """Find the duplicates among Gram entries x·x′/d, given the mean squares of x and x′."""
    overlap = np.abs(gram) if network.is_odd else gram
    if network.is_scale_invariant:
        threshold = (1 - GRAM_RESOLUTION) * np.sqrt(square1) * np.sqrt(square2)
        threshold[(square1 > 0) != (square2 > 0)] = np.inf
    else:
        threshold = (1 - GRAM_RESOLUTION) / 2 * square1 + (1 - GRAM_RESOLUTION) / 2 * square2
    indices = np.unravel_index(np.flatnonzero(overlap >= threshold), gram.shape)
    return DuplicatePairs(indices, np.where(gram[indices] < 0, -1.0, 1.0))


def compute_variances(
    network: AnyNetwork, square: Array, with_ntk: bool = False, convolve: Convolution | None = None
) -> Array:
    """Compute K(x, x) and Θ(x, x) from mean squares: shape (depth + 1, 2, *square.shape)."""
    if convolve or network.phi.closed_form:
        return _propagate_variances(network, square, with_ntk, convolve)
    distinct, inverse = np.unique(square, return_inverse=True)
    variances = _get_cached_variances(network.resolve_activation(), distinct.tobytes(), with_ntk)
    return np.asarray(variances.take(inverse, axis=2))


def propagate_layers(
    network: AnyNetwork,
    gram: Array,
    variances1: Array,
    variances2: Array,
    duplicates: DuplicatePairs,
    with_ntk: bool = False,
    convolve: Convolution | None = None,
) -> Iterator[KernelPair]:
    """Yield layers 0 to `depth` from Gram entries x·x′/d and each side's `compute_variances`.

    A layer's variances broadcast against `gram`, which may be a matrix, a list of pairs or a
    stack. `convolve` applies to all layers but the last, which is dense.
    """
    q1, q2 = _gather_variances(variances1, duplicates), _gather_variances(variances2, duplicates)
    exact = q1 if (q1 == q2).all() else np.where(q1 == q2, q1, np.sqrt(q1) * np.sqrt(q2))
    exact *= duplicates.signs
    layers = _iterate_layers(network, gram, (variances1, variances2), with_ntk, convolve)
    for index, layer in enumerate(layers):
        if exact.size:
            layer.ntk[duplicates.indices] = exact[index, 1]
            layer.nngp[duplicates.indices] = exact[index, 0]
        yield layer


def propagate_pairs(
    network: AnyNetwork, gram: Array, square1: Array, square2: Array, with_ntk: bool = False
) -> Iterator[KernelPair]:
    """Run `propagate_layers` from mean squares that have as many dimensions as `gram`."""
    variances1 = compute_variances(network, square1, with_ntk)
    variances2 = variances1 if square2 is square1 else compute_variances(network, square2, with_ntk)
    duplicates = find_duplicate_pairs(network, gram, square1, square2)
    return propagate_layers(network, gram, variances1, variances2, duplicates, with_ntk)


def get_last[T](layers: Iterable[T]) -> T:
    """Get the last of `layers`, without keeping the others in memory."""
    return deque(layers, maxlen=1)[0]


@memoize(megabytes=8, private=True)
def _get_cached_variances(network: AnyNetwork, squares: bytes, with_ntk: bool) -> Array:
    """Share a numerical activation's slow pass among the kernel, its diagonal and its error."""
    return _propagate_variances(network, np.frombuffer(squares), with_ntk, None)


def _propagate_variances(
    network: AnyNetwork, square: Array, with_ntk: bool, convolve: Convolution | None
) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):
        variances = np.array(list(_iterate_layers(network, square, None, with_ntk, convolve)))
    validate_variance_range(variances, is_nonzero=square + network.sigma_b > 0)
    return variances


def _gather_variances(variances: Array, duplicates: DuplicatePairs) -> Array:
    axes = zip(duplicates.indices, variances.shape[2:], strict=True)
    indices: tuple[Any, ...] = (..., *(index if size > 1 else 0 * index for index, size in axes))
    return np.asarray(variances[indices])


def _iterate_layers(
    network: AnyNetwork,
    gram: Array,
    variances: tuple[Array, Array] | None,  # None if each entry of `gram` is a mean square
    with_ntk: bool,
    convolve: Convolution | None,
) -> Iterator[KernelPair]:
    nngp = _apply_affine(network, convolve(gram) if convolve and network.depth else gram)
    layer = KernelPair(nngp, nngp)
    for index in range(network.depth):
        yield layer
        q1 = q2 = layer.nngp
        if variances:
            q1, q2 = variances[0][index, 0], variances[1][index, 0]
        window = convolve if index < network.depth - 1 else None
        layer = _compute_next_layer(network, layer, q1, q2, with_ntk, window)
    yield layer


def _compute_next_layer(
    network: AnyNetwork,
    previous: KernelPair,
    q1: Array,
    q2: Array,
    with_ntk: bool,
    convolve: Convolution | None,
) -> KernelPair:
    covariance, tangent = previous
    if network.layer_norm:  # the mean over units tends to 0, and the variance over units to q
        gain = reciprocal(np.sqrt(q1)) * reciprocal(np.sqrt(q2))
        covariance, q1, q2 = covariance * gain, np.sign(q1), np.sign(q2)
        tangent = tangent * gain if with_ntk else covariance
    moment, derivative_moment = network.phi.expect(covariance, q1, q2, with_ntk)

    # Kˡ = σ_b² + σ_w² E[φ(u)φ(v)]
    nngp = ntk = _apply_affine(network, convolve(moment) if convolve else moment)
    if with_ntk and derivative_moment is not None:  # Θˡ = Kˡ + σ_w² E[φ′(u)φ′(v)] Θˡ⁻¹
        ntk = derivative_moment * tangent
        ntk = convolve(ntk) if convolve else ntk
        ntk *= network.sigma_w**2
        ntk += nngp
    if network.residual_scale:  # the branch is uncorrelated with its input, so the kernels add
        for branch, skip in zip((nngp, ntk)[: 1 + with_ntk], previous, strict=False):
            branch *= network.residual_scale**2
            branch += skip
    return KernelPair(nngp, ntk)


def _apply_affine(network: AnyNetwork, moment: Array) -> Array:
    """Compute the covariance of Wh + b from the mean of hh′ over the units of h."""
    covariance = network.sigma_w**2 * moment
    covariance += network.sigma_b**2
    return covariance
