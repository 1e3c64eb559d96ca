"""Gaussian expectations by direct quadrature, independent of the engine."""

import numpy as np
from numpy.polynomial.legendre import leggauss

NODES, WEIGHTS = leggauss(12)
STANDARD_EDGES = np.arange(-12.0, 13.0, 2.0)
SATURATION_EDGES = np.outer([-1, 1], [0, 0.5, 1, 2, 4, 8, 16, 32]).ravel()


def build_rule(edges):
    """Build nodes and standard normal weights for the panels between `edges`, on the last axis."""
    edges = np.sort(np.clip(edges, -12, 12))
    half_width = np.diff(edges)[..., None] / 2
    z = edges[..., :-1, None] + half_width * (NODES + 1)
    weights = half_width * WEIGHTS * np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
    return z.reshape(*z.shape[:-2], -1), weights.reshape(*z.shape[:-2], -1)


def integrate_square(function, sd, kinks=()):
    """Compute E[f(u)²] for u with standard deviation `sd`."""
    z, weights = build_rule(np.append(STANDARD_EDGES, np.union1d(SATURATION_EDGES, kinks) / sd))
    return weights @ function(sd * z) ** 2


def integrate_pair(function, sd1, sd2, correlation, kinks=()):
    """Compute E[f(u)f(v)] as the expectation over u of f(u) E[f(v) | u]."""
    points, sine = np.union1d(SATURATION_EDGES, kinks), max(np.sqrt(1 - correlation**2), 1e-30)
    transitions = (np.append(kinks, 0)[:, None] / sd2 + sine * np.arange(-6, 7, 2)).ravel()
    second_edges = np.append(points / sd2, transitions) / correlation
    x, x_weights = build_rule(np.concatenate([STANDARD_EDGES, points / sd1, second_edges]))
    mean = correlation * x[:, None]
    edges = np.hstack([np.tile(STANDARD_EDGES, (len(x), 1)), (points / sd2 - mean) / sine])
    y, y_weights = build_rule(edges)
    conditional = np.sum(y_weights * function(sd2 * (mean + sine * y)), axis=1)
    return (x_weights * function(sd1 * x)) @ conditional
