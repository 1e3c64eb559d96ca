import numpy as np

from nngp_core.runtime.cache import memoize


def test_memoize_evicts_least_recently_used():
    calls = []

    @memoize(megabytes=2)
    def allocate(key, size=100_000):
        calls.append(key)
        return np.zeros(size)

    for key in "abacab":
        allocate(key)
    assert calls == list("abcb")
    assert len(allocate("oversized", 1_000_000)) == 1_000_000
