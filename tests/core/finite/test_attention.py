import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from nngp_core import InputError
from nngp_core.finite import sample_attention

TOKENS = np.array([[0.3, 0.2, 0.0], [0.0, 2.0, 0.5], [-1.0, 0.1, 2.0], [0.1, -0.1, 0.0]])


def simulate_attention(heads, count, sigma_w, query_index, head_size=48):
    """Evaluate layers with explicit weights and a finite head dimension."""
    rng = np.random.default_rng(1)
    weights = rng.normal(0, sigma_w / 3**0.5, (3, count, heads, 3, head_size))
    queries, keys, values = TOKENS @ weights
    logits = queries[..., [query_index], :] @ keys.mT / head_size**0.5
    attended = (special.softmax(logits, axis=-1) @ values).reshape(count, -1)
    output_weights = rng.normal(0, sigma_w / attended.shape[1] ** 0.5, attended.shape)
    variances = sigma_w**2 * np.mean(attended**2, axis=1)
    return np.vecdot(attended, output_weights), variances


@pytest.mark.parametrize("heads", [1, 3])
def test_against_explicit_weights(heads):
    outputs, variances = simulate_attention(heads, 4000, 1.6, query_index=1)
    sample = sample_attention(TOKENS, heads, 40_000, sigma_w=1.6, query_index=1)
    assert stats.ks_2samp(sample.outputs, outputs).pvalue > 1e-3
    assert abs(sample.variances.mean() - variances.mean()) < 4 * stats.sem(variances)


def test_kurtosis_falls_with_heads():
    one, many = (sample_attention(TOKENS, h, 20_000, query_index=1).outputs for h in (1, 64))
    assert stats.kurtosis(one) > 1
    assert abs(stats.kurtosis(many)) < 4 * (24 / 20_000) ** 0.5


def test_heads_are_nested():
    few, many = (sample_attention(TOKENS, heads, 10).attention_weights for heads in (2, 5))
    assert_array_equal(many[:2], few)
    assert_allclose(many.sum(axis=1), 1)


def test_zero_tokens():
    assert not sample_attention(np.zeros((3, 2))).outputs.any()


@pytest.mark.parametrize("arguments", [{"heads": 0}, {"query_index": 4}, {"sigma_w": -1}])
def test_argument_error(arguments):
    with pytest.raises(InputError, match=f"^{next(iter(arguments))} must"):
        sample_attention(TOKENS, **arguments)
