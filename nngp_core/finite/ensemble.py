"""Many finite networks, sampled exactly and in batches of bounded size."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import accumulate
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nngp_core.arrays import Array, split_range, validate_integer
from nngp_core.finite.recursion import (
    DuplicateInputs,
    FiniteLayer,
    add_skip_connection,
    find_duplicate_inputs,
    propagate_features,
)
from nngp_core.inference.prior import (
    compute_square_root,
    multiply_by_square_root,
    sample_output_noise,
)
from nngp_core.kernels.recursion import get_last
from nngp_core.network import AnyNetwork, ConvNetwork, validate_dense_network, validate_network
from nngp_core.runtime import parallel, progress
from nngp_core.runtime.cache import memoize
from nngp_core.runtime.memory import validate_memory

BATCH_ENTRIES = 2**20  # of one layer's features
WORKING_ARRAYS = 7  # arrays of a layer's size that exist at once
MAX_PADDED_POINTS = 2000
NOISE_CACHE_MEGABYTES = 100
MIN_PARALLEL_SECONDS = 0.02


class WeightDistribution(NamedTuple):
    """Draws have variance 1, if it is finite. A layer scales them by fan-in^(−1/alpha)."""

    label: str
    sample: Callable[[np.random.Generator, tuple[int, ...]], Array]
    alpha: float = 2.0


GAUSSIAN = WeightDistribution("Gaussian", lambda rng, shape: rng.standard_normal(shape))


class BatchPlan(NamedTuple):
    point_count: int  # inputs, or pixels of all images
    batch_size: int  # networks that are evaluated together
    chunk_size: int  # images that pass through a `ConvNetwork` together: at least `width` pixels
    working_bytes: int
    seconds: float  # on one core, to within a small factor


def plan_batches(
    network: AnyNetwork, input_shape: tuple[int, ...], width: int, count: int, is_gaussian: bool
) -> BatchPlan:
    """Plan `count` networks. Unless `is_gaussian`, every weight must be drawn."""
    input_count, pixel_count = max(input_shape[0], 1), prod(input_shape[1:-1])
    point_count = column_count = input_count * pixel_count
    fan_in, chunk_size = width, input_count
    if isinstance(network, ConvNetwork):
        fan_in *= network.filter_size**2
        chunk_size = max(4 * BATCH_ENTRIES // fan_in, width) // pixel_count + 1
        column_count = min(point_count, chunk_size * pixel_count)
    if not is_gaussian:
        column_count = max(column_count, width)

    network_entries = max(fan_in * column_count, width * point_count, prod(input_shape))
    max_batch_size = 1 if input_count > 64 else 512 // input_count
    batch_size = min(max(BATCH_ENTRIES // network_entries, 1), max_batch_size)
    concurrent_networks = min(count, parallel.WORKER_COUNT * batch_size)
    working_bytes = 8 * WORKING_ARRAYS * concurrent_networks * network_entries

    draws_per_unit = min(point_count, fan_in) if is_gaussian else fan_in
    root_seconds = 1e-6 + 8e-8 * min(input_count, width + 1) ** 2
    unit_seconds = draws_per_unit * (8e-9 + point_count * 6e-11) + point_count * 4e-9
    layer_seconds = width * unit_seconds + root_seconds * (width >= point_count)
    overhead_seconds = -(-count // batch_size) * network.depth * 6e-5
    seconds = count * (network.depth * layer_seconds + root_seconds) + overhead_seconds
    return BatchPlan(point_count, batch_size, chunk_size, working_bytes, seconds)


class Ensemble:
    """Independent finite networks at fixed inputs, evaluated one batch of networks at a time.

    Parameters
    ----------
    net, x, width, count, seed
        As for `sample_networks`.
    weights : WeightDistribution
        The distribution in every layer but the first, whose fan-in does not grow with `width`.

    Raises
    ------
    InputError
        If an argument is invalid. The methods raise it if the work does not fit in memory.

    Examples
    --------
    >>> from nngp_core import Network
    >>> networks = Ensemble(Network(depth=2), [0.5, 1.0], width=16, count=3)
    >>> np.concatenate(list(networks.outputs())).shape
    (3, 2)
    >>> np.concatenate(list(networks.kernels(every_layer=True))).shape
    (3, 3, 2, 2)
    """

    def __init__(
        self,
        net: AnyNetwork,
        x: ArrayLike,
        width: int,
        count: int,
        seed: int = 0,
        weights: WeightDistribution = GAUSSIAN,
    ) -> None:
        self.net, self.x, self.weights = net, validate_network(net).validate_inputs("x", x), weights
        self.width = validate_integer("width", width, 1)
        self.count, self.seed = validate_integer("count", count, 1), validate_integer("seed", seed)
        self._plan = plan_batches(net, self.x.shape, self.width, self.count, weights is GAUSSIAN)

    def outputs(self) -> Iterator[Array]:
        """Yield the outputs, in batches of shape (networks, n)."""
        self._validate_memory(2 * self.count * len(self.x))
        noise = sample_output_noise(self.count, len(self.x), self.seed)

        def compute_outputs(batch: slice) -> Array:
            layer = get_last(self._propagate(batch))
            if self.weights is GAUSSIAN or not self.net.depth:
                branch = multiply_by_square_root(noise[batch, None], layer.features)
            else:
                branch = self._apply_weights(batch, 1, layer.features, self.net.depth)
            z = add_skip_connection(self.net, branch, layer, self.net.depth)
            return self._duplicates.copy_values(z)[:, 0]

        return self._map_batches(compute_outputs)

    def kernels(self, every_layer: bool = False) -> Iterator[Array]:
        """Yield empirical kernels, in batches of shape (networks, layers, n, n).

        The layers are K̂⁰ to K̂ᴸ with `every_layer`, which needs a `Network`, and otherwise K̂ᴸ.
        With residual connections K̂ˡ is the sum of the branches' covariances up to layer l.
        """
        if every_layer:
            validate_dense_network(self.net)
        layer_count = self.net.depth + 1 if every_layer else 1
        self._validate_memory(2 * parallel.WORKER_COUNT * (layer_count + 1) * len(self.x) ** 2)

        def compute_kernels(batch: slice) -> Array:
            scale = self.net.residual_scale
            layers = self._propagate(batch)
            selected = layers if every_layer or scale else [get_last(layers)]
            kernels: Iterator[Array] = (layer.features.mT @ layer.features for layer in selected)
            if scale:
                kernels = accumulate(kernels, lambda total, branch: total + scale**2 * branch)
            return np.stack(list(kernels) if every_layer else [get_last(kernels)], axis=1)

        return self._map_batches(compute_kernels)

    def _map_batches(self, function: Callable[[slice], Array]) -> Iterator[Array]:
        batches = split_range(self.count, self._plan.batch_size)
        is_parallel = self._plan.seconds > MIN_PARALLEL_SECONDS
        return parallel.iterate_in_parallel(function, batches, threads=is_parallel)

    def _propagate(self, batch: slice) -> Iterator[FiniteLayer]:
        """Yield each layer's inputs; for a `ConvNetwork`, only the last layer's."""

        def propagate(x: Array) -> Iterator[FiniteLayer]:
            apply_weights = partial(self._apply_weights, batch, self.width)
            network_count = batch.stop - batch.start
            return propagate_features(self.net, x, network_count, apply_weights, self.weights.alpha)

        if isinstance(self.net, ConvNetwork):  # each chunk of images redraws the same weights
            chunks = split_range(max(len(self.x), 1), self._plan.chunk_size)
            parts = parallel.map_in_parallel(
                lambda chunk: get_last(propagate(self.x[chunk])).features, chunks, threads=False
            )
            features = self._duplicates.copy_values(np.concatenate(parts, axis=2))
            yield FiniteLayer(features, np.empty(0), np.empty(0))
            return
        for index, layer in enumerate(propagate(self.x)):
            if index:
                self._duplicates.copy_values(layer.features)
            yield layer

    def _apply_weights(self, batch: slice, width: int, features: Array, index: int) -> Array:
        """Sample `width` units of layer `index`: shape (networks, width, points)."""
        progress.report(index / self.net.depth)
        # Each layer has its own stream, read unit by unit: a new layer or unit keeps the others.
        stream_key = self.seed, 1 + index, batch.start
        network_count, fan_in, point_count = features.shape
        if index and self.weights is not GAUSSIAN:
            generator = np.random.default_rng(stream_key)
            weights = self.weights.sample(generator, (network_count, width, fan_in))
            weights[..., 0] = generator.standard_normal((network_count, width))
            return np.asarray(weights @ features)
        is_dense = not isinstance(self.net, ConvNetwork)
        if fan_in > point_count and (is_dense or self._plan.point_count <= self.width):
            # Given the layer below, units are independent Gaussians whose covariance is the
            # empirical kernel. Drawing from it is exact, and cheaper than width × width weights.
            features = compute_square_root(features.mT @ features)
        # Padding each unit's draws to a fixed length keeps them when the fan-in changes.
        is_padded = is_dense and index and point_count <= MAX_PADDED_POINTS
        shape = width, network_count, point_count if is_padded else features.shape[1]
        total_megabytes = 8e-6 * self.count * max(self.net.depth - 1, 1) * width * shape[2]
        is_cached = 1 < total_megabytes < 0.9 * NOISE_CACHE_MEGABYTES
        noise = (_sample_cached_noise if is_cached else _sample_noise)(stream_key, shape)
        return np.asarray(noise.transpose(1, 0, 2)[..., : features.shape[1]] @ features)

    @cached_property
    def _duplicates(self) -> DuplicateInputs:
        return find_duplicate_inputs(self.net, self.x)

    def _validate_memory(self, result_entries: int) -> None:
        validate_memory(
            8 * result_entries + self._plan.working_bytes,
            f"Drawing {self.count:,} networks of width {self.width:,} at {len(self.x):,} inputs",
        )


@progress.announce_duration()
def sample_networks(
    net: AnyNetwork, x: ArrayLike, width: int = 64, count: int = 5, seed: int = 0
) -> Array:
    """Sample independent finite networks, and evaluate them at `x`.

    For one `seed` the draws are continuous in sigma_w and sigma_b. Without residual connections
    they approach those of `sample_prior` as `width` grows.

    Parameters
    ----------
    net : Network or ConvNetwork
    x : array_like
        Shape (n, d) or (n,); for a `ConvNetwork`, (n, height, width[, channels]).
    width : int
        The units, or channels, in each hidden layer.
    count : int
        The number of networks.
    seed : int

    Returns
    -------
    ndarray of shape (count, n)

    Raises
    ------
    InputError
        If an argument is invalid, a variance is outside 1e-300 to 1e300, or the work does not fit
        in memory.

    Examples
    --------
    >>> from nngp_core import Network
    >>> sample_networks(Network(), [-1.0, 0.0, 1.0], width=32, count=4).shape
    (4, 3)
    """
    return np.concatenate(list(Ensemble(net, x, width, count, seed).outputs()))


def empirical_kernel(net: AnyNetwork, x: ArrayLike, width: int = 64, seed: int = 0) -> Array:
    """Compute one finite network's output covariance over the weights of its last layer.

    With residual connections it is the sum of that covariance over all branches. It converges to
    `kernel(net, x)` as `width` grows.

    Parameters
    ----------
    net, x, width, seed
        As for `sample_networks`.

    Returns
    -------
    ndarray of shape (n, n)

    Raises
    ------
    InputError
        As for `sample_networks`.

    Examples
    --------
    >>> from nngp_core import Network
    >>> empirical_kernel(Network(), [-1.0, 0.0, 1.0], width=32).shape
    (3, 3)
    """
    (kernels,) = Ensemble(net, x, width, 1, seed).kernels()
    return np.asarray(kernels[0, 0])


def _sample_noise(stream_key: tuple[int, ...], shape: tuple[int, ...]) -> Array:
    return np.random.default_rng(stream_key).standard_normal(shape)


# The noise does not depend on sigma_w, sigma_b or the activation, and is a wide layer's main cost.
_sample_cached_noise = memoize(NOISE_CACHE_MEGABYTES)(_sample_noise)
