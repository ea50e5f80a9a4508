"""Runs work on many photos or faces: side by side in threads, or in batches of one shape."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any, TypeVar

import jax

from facepose_jax.core.trees import stack, take

BATCH = 16
# More would only wait for Python's lock, each holding a decoded photo.
_MOST_THREADS = 6
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def in_threads(function: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
    """`map`, a few items ahead. One photo's operations are too small to keep all cores busy."""
    items, threads = iter(items), min((os.cpu_count() or 1) + 1, _MOST_THREADS)
    # The first goes alone, or every thread would compile the same functions.
    yield from map(function, islice(items, 1))
    pending: deque[Future[Outcome]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def in_batches(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """Call a batched function on pytrees, always `BATCH` at a time, for NumPy results."""
    results = []
    for start in range(0, len(items), BATCH):
        part = list(items[start : start + BATCH])
        done = jax.device_get(function(stack(part + part[:1] * (BATCH - len(part)))))
        results += [take(done, index) for index in range(len(part))]
    return results
