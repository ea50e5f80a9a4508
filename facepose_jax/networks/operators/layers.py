"""Dense layers, normalisations and dequantisation."""

from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Integer

from facepose_jax.core.maths import EXACT, safe_divide, safe_sqrt
from facepose_jax.core.trees import namespace
from facepose_jax.networks.operators.shapes import flatten

Floats = Float[Array, "..."]
Channels = Float[Array, " channels"]


def matmul(a: Floats, b: Floats) -> Floats:
    with jax.numpy_rank_promotion("allow"):
        return jnp.matmul(a, b, precision=EXACT)


def gemm(
    a: Floats,
    b: Float[Array, "_ _"],
    c: Floats | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Float[Array, "... columns"]:
    product = alpha * jnp.tensordot(a, b, (-2 if transA else -1, transB), precision=EXACT)
    return product if c is None else product + jnp.broadcast_to(beta * c, product.shape)


def affine(
    x: Float[Array, "*batch channels"], scale: Channels, shift: Channels
) -> Float[Array, "*batch channels"]:
    return x * jnp.broadcast_to(scale, x.shape) + jnp.broadcast_to(shift, x.shape)


def scale_and_shift(
    scale: Any, bias: Any, mean: Any, variance: Any, *, epsilon: float = 1e-5
) -> tuple[Any, Any]:
    """Batch normalisation as `x * scale + shift`, for NumPy's arrays or JAX's."""
    scale = scale / namespace(variance).sqrt(variance + epsilon)
    return scale, bias - mean * scale


def batch_normalization(
    x: Float[Array, "*batch channels"],
    scale: Channels,
    bias: Channels,
    mean: Channels,
    variance: Channels,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    spatial: int = 1,
    training_mode: Literal[0] = 0,
) -> Float[Array, "*batch channels"]:
    # MXNet writes `spatial=0` beside one statistic a channel, so the shapes decide.
    if any(part.shape != x.shape[-1:] for part in (scale, bias, mean, variance)):
        raise ValueError(f"its statistics are not one for each of {x.shape[-1]} channels")
    return affine(x, *scale_and_shift(scale, bias, mean, variance, epsilon=epsilon))


def dropout(x: Floats, ratio: Any = None, training_mode: Any = None, *, seed: int = 0) -> Floats:
    if training_mode is not None and np.any(training_mode):
        raise ValueError("training mode is not supported")
    return x


def lp_normalization(x: Floats, *, axis: int = -1, p: Literal[1, 2] = 2) -> Floats:
    total = jnp.sum(jnp.abs(x) ** p, axis, keepdims=True)
    return safe_divide(x, safe_sqrt(total) if p == 2 else total)


def softmax(x: Floats, *, axis: int = -1) -> Floats:
    return jax.nn.softmax(x, axis)


def flat_softmax(x: Floats, *, axis: int = 1) -> Floats:
    """Softmax before opset 13: over `axis` and all later ones together."""
    return softmax(flatten(x, axis=axis)).reshape(x.shape)


def dequantize_linear(
    x: Integer[Array, "*shape"],
    scale: Floats,
    zero_point: Integer[Array, "..."] | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Float[Array, "*shape"]:
    def spread(part: Array) -> Array:
        """A value for the whole tensor, for each slice or for each block, to broadcast with `x`."""
        if part.size == 1:
            return part.reshape(())
        if not block_size:
            return part.reshape([-1 if at == axis % x.ndim else 1 for at in range(x.ndim)])
        blocks = list(x.shape)
        blocks[axis] = -(-x.shape[axis] // block_size)
        if list(part.shape) != blocks:
            raise ValueError(f"{part.shape} is not a value for each block of {x.shape}")
        repeated = part.repeat(min(block_size, x.shape[axis]), axis)
        return repeated[(slice(None),) * (axis % x.ndim) + (slice(x.shape[axis]),)]

    centred = x.astype("float32")
    if zero_point is not None:
        centred -= spread(zero_point)
    centred *= spread(scale)
    return centred
