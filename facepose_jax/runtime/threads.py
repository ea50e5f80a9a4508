"""Works on a few photos side by side."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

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
