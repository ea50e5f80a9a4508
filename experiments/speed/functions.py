"""Each core function's compile time, steady time, floor and working memory, small and large."""

import time
from functools import partial

import jax
import numpy as np

from experiments.benchmark import Row
from experiments.calls import Call, calls
from experiments.speed.timing import jitted, matmul_jobs, race


def _ceilings() -> tuple[float, float]:
    """The machine's operations and bytes a millisecond."""
    (operations, matmuls), tall = matmul_jobs(), np.ones((2**16, 2**11), np.float32)
    reads = lambda: tall @ tall[0], jitted(jax.numpy.matmul, tall, tall[0])
    return operations / race(*matmuls, rounds=2).min(), tall.nbytes / race(*reads).min()


def _figures(call: Call, operations: float, bandwidth: float) -> str:
    arguments, start = jax.device_put(call.arguments), time.perf_counter()
    lowered = jax.jit(call.function).lower(*arguments)
    compiled = lowered.compile()
    compiling, memory = time.perf_counter() - start, compiled.memory_analysis()
    (steady,) = race(partial(compiled, *arguments), rounds=3)
    moved = memory.argument_size_in_bytes + memory.output_size_in_bytes
    # Only an estimate: XLA counts a loop's body once, and arguments that are read in part whole.
    floor = max(lowered.cost_analysis().get("flops", 0) / operations, moved / bandwidth)
    megabytes = (memory.temp_size_in_bytes + memory.output_size_in_bytes) / 1e6
    return f"{compiling:.1f} s, {steady:.3g} ms (floor {floor:.2g}), {megabytes:.1f} MB"


def rows(_: bool) -> list[Row]:
    ceilings, small, large = _ceilings(), calls(1), calls(6)
    machine = "{:.0f} GFLOP/s and {:.0f} GB/s".format(*np.array(ceilings) / 1e6)
    return [
        Row("Small and large inputs, on a machine of", "", machine),
        *(
            Row(
                f"`{name}`", "", "; ".join(_figures(own[name], *ceilings) for own in (small, large))
            )
            for name in small
        ),
    ]
