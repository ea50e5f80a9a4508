import jax

from experiments.speed.calls import calls


def test_every_core_function_exports_for_cuda_and_tpu():
    for name, (function, arguments) in calls(1).items():
        for platform in ("cuda", "tpu"):
            exported = jax.export.export(jax.jit(function), platforms=[platform])(*arguments)
            assert "lapack" not in exported.mlir_module(), name
