import jax
import pytest

from experiments.calls import calls


@pytest.mark.slow
def test_every_core_function_exports_for_cuda_and_tpu():
    for name, (function, arguments, _) in calls(1).items():
        exported = jax.export.export(jax.jit(function), platforms=["cuda", "tpu"])(*arguments)
        assert "lapack" not in exported.mlir_module(), name
