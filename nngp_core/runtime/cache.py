"""The cache for computed results: least recently used first out, and bounded in bytes."""

import io
import pickle
import threading
from collections.abc import Callable
from types import FunctionType
from typing import Any, cast, override

from cachetools import LRUCache, cached

ENTRY_OVERHEAD_BYTES = 2000  # the key and the bookkeeping of one entry

_private_cache_clearers: list[Callable[[], None]] = []


class _DataPickler(pickle.Pickler):
    """Omits classes and functions, which hold no data and may not be importable by name."""

    @override
    def persistent_id(self, obj: object) -> int | None:
        return 0 if isinstance(obj, (type, FunctionType)) else None


def estimate_size(value: object) -> int:
    """Estimate the bytes that a picklable `value` holds, without copying contiguous arrays."""
    buffers: list[pickle.PickleBuffer] = []
    header = io.BytesIO()
    _DataPickler(header, protocol=5, buffer_callback=buffers.append).dump(value)
    return ENTRY_OVERHEAD_BYTES + header.tell() + sum(memoryview(b).nbytes for b in buffers)


def create_cache(megabytes: float) -> LRUCache[Any, Any]:
    """Create a mapping that evicts its least recently used values above `megabytes`."""
    return LRUCache(megabytes * 1e6, getsizeof=estimate_size)


def memoize[**P, R](
    megabytes: float, private: bool = False
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Cache up to `megabytes` of a pure function's results, which callers must not modify.

    Concurrent calls with equal arguments compute the result once. A cache that can hold a user's
    data must be `private`.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        wrapper = cached(create_cache(megabytes), condition=threading.Condition())(function)
        if private:
            _private_cache_clearers.append(wrapper.cache_clear)
        return cast(Callable[P, R], wrapper)

    return decorate


def clear_private_caches() -> None:
    """Empty the cache of each function that is memoized with `private=True`."""
    for clear_cache in _private_cache_clearers:
        clear_cache()
