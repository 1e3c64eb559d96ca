"""A random self-attention layer with 1/√d scaling (Hron et al., 2020).

Each head has its own Gaussian query, key and value weights, and an output matrix combines the
heads. The head dimension d is infinite, so any departure from a Gaussian is due to the number of
heads alone. With K = σ_w² XXᵀ/features for tokens X, the limit can be drawn exactly:

- a head's logits for the query token t are N(0, K[t, t] · K), and their softmax is a;
- given the logits, each output unit is N(0, σ_w² × the mean over heads of aᵀKa).

The output is thus a scale mixture of Gaussians, whose excess kurtosis is proportional to 1/heads.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nngp_core.arrays import Array, validate_inputs, validate_integer, validate_scale
from nngp_core.errors import InputError
from nngp_core.inference.prior import compute_square_root
from nngp_core.kernels import kernel
from nngp_core.kernels.recursion import get_last
from nngp_core.network import Network, validate_variance_range
from nngp_core.runtime import progress
from nngp_core.runtime.memory import validate_memory

WORKING_ARRAYS = 5


class AttentionSample(NamedTuple):
    """Draws of one output unit at the query token.

    Attributes
    ----------
    outputs : ndarray of shape (count,)
    variances : ndarray of shape (count,)
        Each output's variance given its attention weights. The outputs' excess kurtosis is
        3 · var(variances) / mean(variances)².
    attention_weights : ndarray of shape (heads, tokens)
        The softmax weights of the first draw.
    """

    outputs: Array
    variances: Array
    attention_weights: Array


@progress.announce_duration()
def sample_attention(
    tokens: ArrayLike,
    heads: int = 1,
    count: int = 2000,
    seed: int = 0,
    sigma_w: float = 1.4,
    query_index: int = 0,
) -> AttentionSample:
    """Sample random attention layers, and evaluate one output unit of each at one token.

    Adding a head keeps the draws of the others.

    Parameters
    ----------
    tokens : array_like of shape (tokens, features) or (tokens,)
        The input sequence. Dissimilar tokens, and a large `sigma_w`, give heavier tails.
    heads : int
        The number of attention heads.
    count : int
        The number of independent layers.
    seed : int
    sigma_w : float
        All weights are N(0, sigma_w² / fan-in). There are no biases.
    query_index : int
        The token at which the output is read.

    Returns
    -------
    AttentionSample

    Raises
    ------
    InputError
        If an argument is invalid, or the work does not fit in memory.

    Examples
    --------
    >>> tokens = 8**0.5 * np.eye(8)
    >>> one, many = (sample_attention(tokens, heads).variances for heads in (1, 64))
    >>> one.shape, round(one.std() / many.std())
    ((2000,), 8)
    """
    return get_last(iterate_attention(tokens, heads, count, seed, sigma_w, query_index))


def iterate_attention(
    tokens: ArrayLike, heads: int, count: int, seed: int, sigma_w: float, query_index: int = 0
) -> Iterator[AttentionSample]:
    """Yield `sample_attention` for 1, 2, … `heads` heads, at the cost of the last alone.

    Parameters
    ----------
    tokens, heads, count, seed, sigma_w, query_index
        As for `sample_attention`.

    Yields
    ------
    AttentionSample

    Raises
    ------
    InputError
        If an argument is invalid, or the work does not fit in memory.

    Examples
    --------
    >>> samples = iterate_attention(np.eye(4), heads=2, count=10, seed=0, sigma_w=1.4)
    >>> [sample.attention_weights.shape for sample in samples]
    [(1, 4), (2, 4)]
    """
    x = validate_inputs("tokens", tokens)
    heads, count = validate_integer("heads", heads, 1), validate_integer("count", count, 1)
    sigma_w = validate_scale("sigma_w", sigma_w)
    if validate_integer("query_index", query_index) >= len(x):
        raise InputError(f"query_index must be below the {len(x)} tokens, not {query_index}")
    validate_memory(
        8 * len(x) * (WORKING_ARRAYS * (count + len(x)) + heads),
        f"Drawing {count:,} attention layers on {len(x):,} tokens",
    )
    covariance = kernel(Network(depth=0, sigma_w=sigma_w, sigma_b=0.0), x)
    logit_root = np.sqrt(covariance[query_index, query_index]) * compute_square_root(covariance).T
    generator = np.random.default_rng(validate_integer("seed", seed))
    noise = generator.standard_normal(count)
    variance_sum, attention_weights = np.zeros(count), np.empty((heads, len(x)))
    for head in range(heads):
        progress.report(head / heads)
        scores = logit_root @ generator.standard_normal((len(x), count))
        scores -= scores.max(axis=0)
        np.exp(scores, out=scores)
        totals = scores.sum(axis=0)
        variance_sum += np.einsum("tc,tc->c", scores, covariance @ scores) / totals**2
        attention_weights[head] = scores[:, 0] / totals[0]
        with np.errstate(over="ignore"):
            variances = np.maximum(variance_sum, 0.0) * (sigma_w**2 / (head + 1))
        validate_variance_range(variances.max(keepdims=True), is_nonzero=x.any())
        yield AttentionSample(np.sqrt(variances) * noise, variances, attention_weights[: head + 1])
