"""Each core function's compile time, steady time and working memory, small and large."""

import time
from functools import partial

import jax

from experiments.benchmark import Row
from experiments.calls import Call, calls
from experiments.speed.timing import race


def _figures(call: Call) -> str:
    arguments, start = jax.device_put(call.arguments), time.perf_counter()
    compiled = jax.jit(call.function).lower(*arguments).compile()
    compiling, memory = time.perf_counter() - start, compiled.memory_analysis()
    (steady,) = race(partial(compiled, *arguments), rounds=3)
    megabytes = (memory.temp_size_in_bytes + memory.output_size_in_bytes) / 1e6
    return f"{compiling:.1f} s, {steady:.3g} ms, {megabytes:.1f} MB"


def rows(_: bool) -> list[Row]:
    small, large = calls(1), calls(6)
    return [Row(f"`{name}`", "", _figures(small[name]), _figures(large[name])) for name in small]
