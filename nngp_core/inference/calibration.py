"""Class probabilities from regression on one-hot targets, calibrated by leave-one-out scores."""

import math
from typing import NamedTuple

import numpy as np

from nngp_core.arrays import Array, Indices
from nngp_core.numerics import minimize_bounded

# The slope has a log-normal prior, which keeps it finite when the classes are separable.
SLOPE_PRIOR_MEDIAN = 4.0  # at scores 0 and 1, two classes then have probabilities 2% and 98%
SLOPE_PRIOR_LOG_SD = 1.0
BIAS_PRIOR_SD = 1.0


class Calibration(NamedTuple):
    """probabilities = softmax(slope · scores + biases)"""

    slope: float
    biases: Array  # (classes,)

    def predict_probabilities(self, scores: Array) -> Array:
        """Convert (n, classes) posterior means to (n, classes) probabilities."""
        return np.exp(_log_softmax(self.slope * scores + self.biases))


def fit_calibration(scores: Array, labels: Indices) -> Calibration:
    """Fit the softmax that minimises the log loss of (n, classes) `scores`, given class indices.

    A score must not depend on its own label, as with `Posterior.predict_leave_one_out`.
    """
    class_count = scores.shape[1]
    # One-hot targets have a variance of about 1 / classes, and their predictions shrink with it.
    prior_log_slope = math.log(SLOPE_PRIOR_MEDIAN * math.sqrt(class_count / 2))
    scores = np.asfortranarray(scores)  # reductions over a short, contiguous axis are slow
    label_indices = np.arange(len(labels)), labels

    def compute_loss(parameters: Array) -> float:
        log_slope, biases = parameters[0], parameters[1:]
        log_probabilities = _log_softmax(math.exp(log_slope) * scores + biases)
        penalty = ((log_slope - prior_log_slope) / SLOPE_PRIOR_LOG_SD) ** 2
        penalty += biases @ biases / BIAS_PRIOR_SD**2
        return float(penalty / 2 - log_probabilities[label_indices].sum())

    start = np.append(prior_log_slope, np.zeros(class_count))
    best = minimize_bounded(compute_loss, start, -10.0, 10.0, 50 * (class_count + 2)).point
    return Calibration(math.exp(best[0]), best[1:])


def _log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))
