"""The protocol of Lee et al. (2018): classification as GP regression on one-hot targets."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nngp_core.arrays import Array, Indices
from nngp_core.data.images import Images
from nngp_core.experiments.task import EXACT, ROUNDING_TOLERANCE, ImageTask, prepare_task
from nngp_core.network import AnyNetwork, ConvNetwork
from nngp_core.runtime import progress

BIN_SIZE = 100  # test images per point of the paper's figure of error against variance


@dataclass(frozen=True, eq=False)
class Scores:
    """A model's `outputs`, (n, 10), for n labelled `images`."""

    outputs: Array
    images: Images
    jitter: float = 0.0  # that a GP added to its kernel matrix's diagonal

    @property
    def predicted(self) -> Indices:
        """The class with the largest output, (n,)."""
        return np.asarray(self.outputs.argmax(axis=1))

    @property
    def is_correct(self) -> NDArray[np.bool_]:
        return np.asarray(self.predicted == self.images.labels)

    @property
    def squared_error(self) -> Array:
        """The mean over the ten outputs, (n,)."""
        return np.asarray(np.mean((self.outputs - self.images.y) ** 2, axis=1))

    @property
    def accuracy(self) -> float:
        return float(self.is_correct.mean())

    @property
    def mse(self) -> float:
        return float(self.squared_error.mean())


@dataclass(frozen=True, eq=False, kw_only=True)
class Evaluation(Scores):
    """The result of `evaluate`.

    Attributes
    ----------
    variance : ndarray, shape (n,)
        The posterior variance of the latent function at each test image.
    prior_variance, noise_variance : float
        K(x, x), and the variance of the observation noise.
    best_scale : float
        The factor on kernel and noise that maximises the evidence.
    is_informative : bool
        False if the kernel is constant over pairs of images, to rounding.
    is_resolved : bool
        False if the variances differ by no more than jitter and rounding could explain.
    """

    variance: Array
    prior_variance: float
    noise_variance: float
    best_scale: float
    is_informative: bool
    is_resolved: bool

    def bins(self) -> tuple[Array, Array]:
        """Average the variance and the squared error in bins of 100 images, sorted by variance.

        Returns
        -------
        variance, squared_error : ndarray, shape (max(n // 100, 1),)
        """
        groups = np.array_split(np.argsort(self.variance), max(len(self.variance) // BIN_SIZE, 1))
        error = self.squared_error
        return (
            np.array([self.variance[group].mean() for group in groups]),
            np.array([error[group].mean() for group in groups]),
        )

    @property
    def correlation(self) -> float | None:
        """The correlation of the `bins`. None with fewer than three, or unless `is_resolved`."""
        return _compute_correlation(*self.bins()) if self.is_resolved else None

    @property
    def image_correlation(self) -> float | None:
        """The correlation of variance and squared error over single images."""
        return _compute_correlation(self.variance, self.squared_error) if self.is_resolved else None


@progress.announce_duration()
def evaluate(
    net: AnyNetwork,
    dataset: str = "mnist",
    train: int = 1000,
    test: int = 10_000,
    noise_share: float = 0.0,
    kernel_method: str = EXACT,
) -> Evaluation:
    """Classify images by GP regression on targets of 0.9 for the true class and −0.1 otherwise.

    Parameters
    ----------
    net : Network or ConvNetwork
        The network whose NNGP kernel is used.
    dataset : {"mnist", "cifar10"}
        The image set.
    train : int
        The number of training images: the first train / 10 of each class.
    test : int
        The number of test images, evenly spaced over the 10,000.
    noise_share : float
        The noise variance, as a fraction of the prior variance.
    kernel_method : {"exact", "paper-grid"}
        "paper-grid" uses the paper's tabulated kernel and its jitter.

    Returns
    -------
    Evaluation
        With `outputs` of shape (test, 10) and `variance` of shape (test,). Its `jitter` is the
        regularisation that was added to the noise variance.

    Raises
    ------
    InputError
        If an argument is invalid, the image set is missing, or memory is insufficient.

    Examples
    --------
    >>> from nngp_core import Network
    >>> result = evaluate(Network(), "mnist", train=100, test=500)
    >>> result.outputs.shape, round(result.accuracy, 1)
    ((500, 10), 0.8)
    """
    task = prepare_task(dataset, train, test)
    fit_fraction = 1.0 if isinstance(net, ConvNetwork) else train / (train + 3 * test + 1e3)
    with progress.span(0.0, fit_fraction):
        fit = task.fit(net, noise_share, kernel_method=kernel_method)
    with progress.span(fit_fraction, 1.0):
        outputs, variance = fit.posterior.predict(fit.test_inputs)
    is_informative = fit.contrast > ROUNDING_TOLERANCE
    resolution = 10 * max(fit.posterior.jitter, ROUNDING_TOLERANCE * fit.prior_variance)
    return Evaluation(
        outputs,
        task.test,
        fit.posterior.jitter,
        variance=variance,
        prior_variance=fit.prior_variance,
        noise_variance=noise_share * fit.prior_variance,
        best_scale=fit.posterior.best_scale,
        is_informative=is_informative,
        is_resolved=is_informative and float(np.ptp(variance)) > resolution,
    )


@progress.announce_duration()
def score_network(
    network: AnyNetwork, task: ImageTask, is_ntk: bool = False, kernel_method: str = EXACT
) -> Scores:
    """Score the posterior mean of the NNGP, or of the NTK if `is_ntk`, without variances."""
    with progress.span(0.0, 0.9):
        fit = task.fit(network, is_ntk=is_ntk, kernel_method=kernel_method)
    with progress.span(0.9, 1.0):
        return Scores(fit.posterior.mean(fit.test_inputs), task.test, fit.posterior.jitter)


def _compute_correlation(variance: Array, error: Array) -> float | None:
    is_constant = np.ptp(variance) == 0 or np.ptp(error) <= ROUNDING_TOLERANCE * error.max()
    if len(variance) < 3 or is_constant:
        return None
    return float(np.corrcoef(variance / variance.max(), error)[0, 1])  # variance² may underflow
