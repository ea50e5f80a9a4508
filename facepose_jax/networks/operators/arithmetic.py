"""Elementwise operators. Those that also compute shapes stay in NumPy for NumPy's arrays."""

from collections.abc import Callable
from functools import reduce
from typing import Literal

import jax.numpy as jnp
from jaxtyping import Array, Float, Shaped

from facepose_jax.core.trees import namespace

Tensor = Shaped[Array, "..."]
# By ONNX's numbers. Floats of every width are computed in float32.
_CASTS = {1: "float32", 10: "float32", 11: "float32", 16: "float32"}
_CASTS |= {2: "uint8", 3: "int8", 6: "int32", 7: "int64", 9: "bool"}


def unary(name: str) -> Callable[[Tensor], Tensor]:
    return lambda x: getattr(namespace(x), name)(x)


def binary(name: str) -> Callable[[Tensor, Tensor], Tensor]:
    return lambda a, b: getattr(namespace((a, b)), name)(a, b)


def variadic(name: str) -> Callable[..., Tensor]:
    return lambda first, *rest: reduce(binary(name), rest, first)


def divide(a: Tensor, b: Tensor) -> Tensor:
    if a.dtype.kind == "f":
        return a / b
    # Integers round towards zero, as in C.
    return (a - namespace((a, b)).fmod(a, b)) // b


def power(x: Tensor, exponent: Tensor) -> Tensor:
    return (x**exponent).astype(x.dtype)


def cast(
    x: Tensor, *, to: Literal[1, 2, 3, 6, 7, 9, 10, 11, 16], saturate: int = 1
) -> Shaped[Array, "..."]:
    wide = _CASTS[to] == "int64" and namespace(x) is jnp
    return x.astype(int if wide else _CASTS[to])


def clip(x: Tensor, min: Tensor | None = None, max: Tensor | None = None) -> Tensor:
    return jnp.clip(x, min, max)


def prelu(x: Float[Array, "*shape"], slope: Float[Array, "*#shape"]) -> Float[Array, "*shape"]:
    return jnp.where(x < 0, slope * x, x)


def leaky_relu(x: Float[Array, "*shape"], *, alpha: float = 0.01) -> Float[Array, "*shape"]:
    return jnp.where(x < 0, alpha * x, x)


def hard_sigmoid(
    x: Float[Array, "*shape"], *, alpha: float = 0.2, beta: float = 0.5
) -> Float[Array, "*shape"]:
    return jnp.clip(alpha * x + beta, 0, 1)
