"""Enrolling and searching up to a million people, each size in a process of its own."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np

from experiments.benchmark import Row
from experiments.speed import crowd
from experiments.speed.search import top_k
from experiments.speed.timing import race
from facepose_jax.core.trees import take


def _row(count: int) -> Row:
    rendered = crowd.rendered_people()
    kind, start = crowd.compact_kind(rendered, **crowd.SMALL), time.perf_counter()
    people = [crowd.enrolled(kind, rendered, count)]
    enrolling, (probes, _), newcomer = (
        time.perf_counter() - start,
        crowd.probes(rendered),
        crowd.crowd(rendered, 0, 1),
    )

    def add() -> object:
        people.append(crowd.put(people.pop(), np.array([count - 1]), newcomer))
        return people

    times = race(*(partial(top_k, people[0], take(probes, slice(n))) for n in (1, 256)), rounds=2)
    peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    figures = "{:.1f} GB; "
    figures += "enrolling {:.0f} s; 1 and 256 probes {:.3g} and {:.0f} ms; adding one {:.1f} ms"
    target = "<= 12 GB" if count == 10**6 else ""
    return Row(
        f"{count:,} people", target, figures.format(peak / 1e9, enrolling, *times, *race(add))
    )


def rows(_: bool) -> list[Row]:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        return list(pool.map(_row, (10**4, 10**5, 10**6)))
