"""Finite networks with explicit weights, trained on mean squared error."""

import math
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from nngp_core.arrays import split_range
from nngp_core.errors import InputError
from nngp_core.network import Network, validate_dense_network
from nngp_core.runtime.cache import memoize

type FloatArray = NDArray[Any]  # float32 for speed, or float64
type Batch = tuple[FloatArray, FloatArray, float]  # inputs, targets and learning rate

MAX_PARAMETER_COUNT = 30_000_000  # 0.5 GB in float32, with gradients and Adam's moments
PREDICTION_BATCH_SIZE = 500


def validate_plain_network(network: Network, subject: str) -> None:
    """Raise InputError unless `network` is fully connected, without residuals or layer norm."""
    if validate_dense_network(network).residual_scale or network.layer_norm:
        raise InputError(f"{subject} supports neither residual_scale nor layer_norm: remove them.")


def validate_optimiser(name: str) -> str:
    if name not in ("sgd", "adam"):
        raise InputError(f"optimiser must be one of sgd, adam, not {name!r}")
    return name


class TrainableEnsemble:
    """`count` independent dense networks, sampled from the prior that `network` describes.

    In the NTK parameterisation, parameters have unit variance and the forward pass scales them.
    Otherwise they are sampled already scaled. The functions are equal, but their gradients differ.
    `parameters` is [W⁰, b⁰, W¹, …], with shapes (count, fan_in, fan_out) and (count, 1, fan_out).
    An overflow gives outputs and losses that are not finite, and no warning.
    """

    def __init__(
        self,
        network: Network,
        layer_sizes: tuple[int, int, int],  # input, hidden, output
        count: int = 1,
        seed: int = 0,
        ntk_parameterisation: bool = False,
        dtype: DTypeLike = np.float32,
    ) -> None:
        validate_plain_network(network, "Training")
        input_size, width, output_size = layer_sizes
        shapes = list(pairwise([input_size, *[width] * network.depth, output_size]))
        parameter_count = count * sum((fan_in + 1) * fan_out for fan_in, fan_out in shapes)
        if parameter_count > MAX_PARAMETER_COUNT:
            raise InputError(
                f"Depth {network.depth} at width {width} means {parameter_count:,} parameters to "
                f"train, and the limit is {MAX_PARAMETER_COUNT:,}: lower depth or width."
            )
        self.phi, self.dtype = network.phi, dtype
        # Parameters and gradients are views of flat arrays, so that an update is one operation.
        self._flat_parameters = _sample_normals(parameter_count, seed).astype(dtype)
        self._flat_gradients = np.empty_like(self._flat_parameters)
        array_shapes = [
            (count, rows, fan_out) for fan_in, fan_out in shapes for rows in (fan_in, 1)
        ]
        self.parameters = _split_array(self._flat_parameters, array_shapes)
        self._gradients = _split_array(self._flat_gradients, array_shapes)
        sds = [sd for n, _ in shapes for sd in (network.sigma_w / n**0.5, network.sigma_b)]
        self._gains = sds if ntk_parameterisation else [1.0] * len(sds)
        if not ntk_parameterisation:
            for parameter, sd in zip(self.parameters, sds, strict=True):
                parameter *= sd

    @np.errstate(all="ignore")
    def __call__(self, x: FloatArray) -> FloatArray:
        """Compute the outputs, (count, n, output_size), at `x`, (n, input_size)."""
        batches = split_range(len(x), PREDICTION_BATCH_SIZE)
        return np.concatenate([self.run_forward(x[batch])[1][-1] for batch in batches], axis=1)

    def run_forward(self, x: FloatArray) -> tuple[list[FloatArray], list[FloatArray]]:
        """Compute each layer's inputs and each layer's pre-activations."""
        inputs = [x.astype(self.dtype, copy=False)]
        z: list[FloatArray] = []
        for i in range(0, len(self.parameters), 2):
            if i:
                inputs.append(self.phi.function(z[-1]))
            weights, bias = self.parameters[i : i + 2]
            product = _scale_array(_multiply_matrices(inputs[-1], weights), self._gains[i])
            product += _scale_array(bias, self._gains[i + 1])
            z.append(product)
        return inputs, z

    @np.errstate(all="ignore")
    def compute_loss_and_gradients(
        self, x: FloatArray, y: FloatArray
    ) -> tuple[FloatArray, list[FloatArray]]:
        """Compute each network's ½ mean of |f(x) − y|², and the gradient for each parameter.

        The next call overwrites the gradients.
        """
        inputs, z = self.run_forward(x)
        error = z[-1] - y.astype(self.dtype)
        delta, gradients = error / len(x), self._gradients
        for layer in reversed(range(len(z))):
            weight_gain, bias_gain = self._gains[2 * layer : 2 * layer + 2]
            gradients[2 * layer + 1][:] = _scale_array(delta.sum(axis=1, keepdims=True), bias_gain)
            delta = _scale_array(delta, weight_gain)
            np.matmul(inputs[layer].mT, delta, out=gradients[2 * layer])
            if layer:
                delta = _multiply_matrices(delta, self.parameters[2 * layer].mT)
                delta *= self.phi.derivative(z[layer - 1])
        return (error * error).sum(axis=(1, 2)) / (2 * len(x)), gradients

    def train(
        self, batches: Iterable[Batch], optimiser: str = "sgd", trainable: slice = slice(None)
    ) -> Iterator[FloatArray]:
        """For each batch, yield each network's loss, and then update `parameters[trainable]`."""
        is_adam, gradient = validate_optimiser(optimiser) == "adam", self._flat_gradients
        moments = np.zeros((2, gradient.size * is_adam), self.dtype)
        frozen_gradients = self._gradients.copy()
        del frozen_gradients[trainable]
        for step, (x, y, learning_rate) in enumerate(batches, 1):
            yield self.compute_loss_and_gradients(x, y)[0]
            for frozen_gradient in frozen_gradients:
                frozen_gradient.fill(0)
            with np.errstate(all="ignore"):
                if is_adam:
                    learning_rate *= _precondition_adam(gradient, moments, step)
                gradient *= learning_rate
                self._flat_parameters -= gradient


@memoize(megabytes=5)  # a drag of sigma_w or sigma_b reuses the draws
def _sample_normals(count: int, seed: int) -> FloatArray:
    return np.random.default_rng(seed).standard_normal(count, np.float32)


def _split_array(flat: FloatArray, shapes: list[tuple[int, int, int]]) -> list[FloatArray]:
    bounds = pairwise(accumulate(map(math.prod, shapes), initial=0))
    return [flat[slice(*bound)].reshape(shape) for bound, shape in zip(bounds, shapes, strict=True)]


def _scale_array(array: FloatArray, gain: float) -> FloatArray:
    return array if gain == 1 else gain * array


def _multiply_matrices(left: FloatArray, right: FloatArray) -> FloatArray:
    """Compute `left @ right`. For an outer product, broadcasting is three times as fast."""
    return left * right if left.shape[-1] == 1 else left @ right


def _precondition_adam(gradient: FloatArray, moments: FloatArray, step: int) -> float:
    """Update both arrays in place (Kingma and Ba, 2015), and return the bias correction."""
    for chunk in split_range(gradient.size, 2**16):  # fits in the CPU cache
        g, (first_moment, second_moment) = gradient[chunk], moments[:, chunk]
        first_moment *= 0.9
        first_moment += g
        g *= g
        second_moment *= 0.999
        second_moment += g
        np.sqrt(second_moment, out=g)
        g += 1e-7
        np.divide(first_moment, g, out=g)
    # The moments are stored as decaying sums, so this includes their factors 1 − β.
    return float(0.1 / (1 - 0.9**step) * ((1 - 0.999**step) / 0.001) ** 0.5)
