"""Training and test images, prepared for fitting one network after another."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from nngp_core.arrays import Array, split_range, validate_scale
from nngp_core.data.images import CLASS_COUNT, Images, load
from nngp_core.errors import InputError
from nngp_core.inference.posterior import BATCH_SIZE, DEFAULT_JITTER, Posterior, condition
from nngp_core.inference.solver import estimate_factor_bytes
from nngp_core.kernels import NNGP, NTK, TILE_SIZE, Kernel, Precomputed, kernel, ntk
from nngp_core.kernels.cosine_table import NODES_PER_UNIT, compute_positions, interpolate_positions
from nngp_core.kernels.paper_grid import PaperGridKernel
from nngp_core.kernels.recursion import compute_gram
from nngp_core.network import AnyNetwork, ConvNetwork, Network
from nngp_core.runtime import parallel, progress
from nngp_core.runtime.cache import memoize
from nngp_core.runtime.memory import validate_memory

EXACT, PAPER_GRID = KERNEL_METHODS = "exact", "paper-grid"
PAPER_JITTER = 1e-10  # absolute, whereas DEFAULT_JITTER is relative to the prior variance
ROUNDING_TOLERANCE = 1e-13  # a smaller relative difference between kernel entries is rounding
MAX_COSINE_COUNT = 11_000_000  # 1,000 training images with all 10,000 test images
CONTRAST_SAMPLE_SIZE = 100
NO_INFORMATION_MESSAGE = (
    "No information is left: at these settings the kernel is the same for every pair of images, to "
    "rounding, so any accuracy or correlation reflects rounding error. Lower the depth, or move "
    "towards the edge of chaos."
)


class ImageFit(NamedTuple):
    posterior: Posterior
    test_inputs: Array  # the test images, in the form that `posterior` accepts
    prior_variance: float
    contrast: float  # see _compute_contrast


@dataclass(frozen=True, eq=False)
class ImageTask:
    """`positions`, (train, train + test), locate the images' cosines in any network's table.

    A large task has none.
    """

    train: Images
    test: Images
    positions: Array | None

    def fit(
        self,
        network: AnyNetwork,
        noise_share: float = 0.0,
        is_ntk: bool = False,
        kernel_method: str = EXACT,
    ) -> ImageFit:
        """Condition on the training images. The noise is `noise_share` of the prior variance."""
        validate_scale("noise_share", noise_share, zero=True)
        covariance = self._build_kernel(network, is_ntk, validate_kernel_method(kernel_method))
        if isinstance(covariance, Precomputed | _CosineKernel):
            indices = np.arange(len(self.train) + len(self.test), dtype=np.float64)[:, None]
            x, test_x = np.split(indices, [len(self.train)])
        else:
            x, test_x = self.train.x, self.test.x
        prior_variance = float(covariance.diagonal(x[:CONTRAST_SAMPLE_SIZE]).mean())
        noise_variance = noise_share * prior_variance
        jitter, jitter_scale = DEFAULT_JITTER, None
        if kernel_method == PAPER_GRID:
            jitter, jitter_scale = self._find_minimum_jitter(covariance, x, noise_variance), 1.0
        posterior = condition(
            covariance, x, self.train.y, noise_variance, jitter=jitter, jitter_scale=jitter_scale
        )
        return ImageFit(posterior, test_x, prior_variance, _compute_contrast(covariance, x))

    def _build_kernel(self, network: AnyNetwork, is_ntk: bool, kernel_method: str) -> Kernel:
        """Build the kernel that is quickest to solve: on image indices, or else on pixels."""
        pixel_kernel: Kernel
        interpolate: Callable[[Array], Array]
        if kernel_method == PAPER_GRID:
            if is_ntk or not isinstance(network, Network):
                raise InputError(
                    f"The kernel method {PAPER_GRID!r} covers only the NNGP kernel of a dense "
                    f"network: use {EXACT!r}."
                )
            pixel_kernel = paper_kernel = PaperGridKernel(network)

            def interpolate(positions: Array) -> Array:
                return paper_kernel.interpolate(np.tanh(positions / NODES_PER_UNIT))

        elif isinstance(network, ConvNetwork):
            return self._precompute_convolution(network, is_ntk)
        else:
            pixel_kernel = NTK(network) if is_ntk else NNGP(network)
            interpolate = partial(interpolate_positions, network, square=1.0, is_ntk=is_ntk)
        if self.positions is None:
            return pixel_kernel
        variance = float(pixel_kernel.diagonal(np.ones((1, 1)))[0])
        return _CosineKernel(Precomputed(self.positions, np.ones(0)), interpolate, variance)

    def _precompute_convolution(self, network: ConvNetwork, is_ntk: bool) -> Precomputed:
        """Compute all entries first: they are far slower than the solve, and report progress."""
        n, m = len(self.train), len(self.test)
        description = f"A convolutional kernel of {n:,} training and {m:,} test images"
        validate_memory(8 * (n + m) * (2 * n + self.train.pixels[0].size), description)
        x, test_x = (images.x.reshape(images.pixels.shape) for images in (self.train, self.test))
        compute_matrix, pair_counts = ntk if is_ntk else kernel, [n * n / 2, n * m, m]
        with progress.span(0.0, 0.99):
            with progress.weighted_span(0, pair_counts):
                gram = compute_matrix(network, x)
            with progress.weighted_span(1, pair_counts):
                cross = compute_matrix(network, x, test_x)
            with progress.weighted_span(2, pair_counts):
                test_variances = (NTK if is_ntk else NNGP)(network).diagonal(test_x)
        return Precomputed(np.hstack([gram, cross]), np.append(np.diagonal(gram), test_variances))

    def _find_minimum_jitter(self, covariance: Kernel, x: Array, noise_variance: float) -> float:
        """Raise the paper's jitter tenfold until the matrix of each class is positive definite.

        The whole matrix needs at least as much, and usually no more, since its negative
        eigenvalues come from similar images. All classes cost 1% of one whole factorisation.
        """
        jitter = PAPER_JITTER
        for label in range(CLASS_COUNT):
            inputs = x[self.train.labels == label]
            y = np.zeros(len(inputs))
            with progress.span(0.0, 0.0):
                fit = condition(
                    covariance, inputs, y, noise_variance, jitter=jitter, jitter_scale=1.0
                )
            jitter = noise_variance + fit.jitter if fit.jitter else jitter
        return jitter


@dataclass(frozen=True, eq=False)
class _CosineKernel:
    """A kernel on image indices, evaluated tile by tile from `ImageTask.positions`."""

    positions: Precomputed
    interpolate: Callable[[Array], Array]
    variance: float

    def __call__(self, x1: Array, x2: Array) -> Array:
        return self.interpolate(self.positions(x1, x2))

    def diagonal(self, x: Array) -> Array:
        return np.full(len(x), self.variance)


@memoize(megabytes=150)
def prepare_task(dataset: str, train: int, test: int, validation: bool = False) -> ImageTask:
    """Select images as `select_images` does, and check that fitting them fits in memory."""
    images = select_images(dataset, train, test, validation)
    validate_task_memory(dataset, train, test)
    is_small = train * (train + test) <= MAX_COSINE_COUNT
    return ImageTask(*images, _compute_positions(*images) if is_small else None)


def select_images(
    dataset: str, train: int, test: int, validation: bool = False
) -> tuple[Images, Images]:
    """Select the paper's training subset, and evenly spaced test or the first validation images."""
    splits = load(dataset)
    # MNIST's validation images alternate between two groups of writers, so spacing would skip one.
    held_out = splits.validation[:test] if validation else splits.test.spaced(test)
    return splits.pool.balanced(train), held_out


def validate_task_memory(dataset: str, train: int, test: int) -> None:
    """Raise InputError unless the Cholesky factor and the standardised images fit in memory."""
    pixel_count = load(dataset).pool[:1].pixels.size
    float_count = pixel_count * (2 * train + test) + parallel.WORKER_COUNT * BATCH_SIZE * train
    validate_memory(estimate_factor_bytes(train) + 8 * float_count, f"train = {train}")


def validate_kernel_method(kernel_method: str) -> str:
    if kernel_method not in KERNEL_METHODS:
        choices = ", ".join(KERNEL_METHODS)
        raise InputError(f"kernel_method must be one of {choices}, not {kernel_method!r}")
    return kernel_method


def validate_informative_kernel(network: Network, x: Array) -> None:
    """Raise InputError if the kernel is constant, to rounding, over the first rows of `x`."""
    if _compute_contrast(NNGP(network), x) <= ROUNDING_TOLERANCE:
        raise InputError(NO_INFORMATION_MESSAGE)


def _compute_contrast(covariance: Kernel, x: Array) -> float:
    """Compute the range of the off-diagonal entries on a sample of `x`, relative to the largest."""
    sample = x[:CONTRAST_SAMPLE_SIZE]
    off_diagonal = covariance(sample, sample)[~np.eye(len(sample), dtype=bool)]
    return float(np.ptp(off_diagonal) / (np.abs(off_diagonal).max() or 1.0))


def _compute_positions(train: Images, test: Images) -> Array:
    """Compute the table positions of the cosines with all images, (train, train + test)."""
    x = train.x
    positions = np.empty((len(train), len(train) + len(test)))

    def fill_columns(batch: slice) -> None:
        positions[:, len(train) :][:, batch] = compute_positions(compute_gram(x, test[batch].x))

    with progress.span(0.0, 0.0), parallel.single_threaded_blas():
        positions[:, : len(train)] = compute_positions(compute_gram(x, x))
        parallel.map_in_parallel(fill_columns, split_range(len(test), TILE_SIZE))
    return positions
