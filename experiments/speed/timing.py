"""Times jobs in turn, so that a machine whose speed drifts treats them alike."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np

Job = Callable[[], object]


def seconds(job: Job) -> float:
    start = time.perf_counter()
    jax.block_until_ready(job())
    return time.perf_counter() - start


def race(*jobs: Job, items: int = 1, rounds: int = 5) -> np.ndarray:
    """Each job's milliseconds an item: the median of some rounds after a first one."""
    times = [list(map(seconds, jobs)) for _ in range(rounds + 1)]
    return 1000 * np.median(times[1:], axis=0) / items


def jitted(function: Callable[..., Any], *arguments: Any, **options: Any) -> Job:
    return partial(jax.jit(partial(function, **options)), *jax.device_put(arguments))


def _digits(value: float) -> str:
    return f"{value:.3g}" if value < 100 else f"{value:,.0f}"


def against(ours: float, unit: str = "ms", **peers: float) -> tuple[str, str]:
    """Our time, and each peer's with how many times longer it is."""
    each = (
        f"{name.replace('_', ' ')} {_digits(t)} {unit} ({t / ours:.1f}x)"
        for name, t in peers.items()
    )
    return f"{_digits(ours)} {unit}", "; ".join(each)


def matmul_jobs() -> tuple[float, list[Job]]:
    """The operations of a large float32 matmul, and that in NumPy and in JAX."""
    square = np.ones((3072, 3072), np.float32)
    exact = jitted(jax.numpy.matmul, square, square, precision="highest")
    return 2.0 * len(square) ** 3, [lambda: square @ square, exact]
