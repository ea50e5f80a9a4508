"""Small operations whose values and gradients stay finite at zero."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

# GPUs and TPUs round float32 matmuls to fewer bits unless told otherwise.
EXACT = jax.lax.Precision.HIGHEST


def as_float(x: ArrayLike) -> Float[Array, "..."]:
    """`x` as an array of floats. Floats keep their precision."""
    return jnp.asarray(x, jnp.result_type(x, 0.0))


def safe_sqrt(x: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """Square root, with value and gradient zero for `x <= 0`."""
    empty = x <= 0
    return jnp.where(empty, 0, jnp.sqrt(jnp.where(empty, 1, x)))


def safe_divide(top: Float[Array, "..."], bottom: Float[Array, "..."]) -> Float[Array, "..."]:
    """`top / bottom`, or zero where `bottom` is zero."""
    empty = bottom == 0
    return jnp.where(empty, 0, top / jnp.where(empty, 1, bottom))


def safe_angle(y: Float[Array, "*shape"], x: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """`arctan2(y, x)`, with value and gradient zero at the origin."""
    empty = x * x + y * y == 0
    return jnp.arctan2(jnp.where(empty, 0, y), jnp.where(empty, 1, x))


def unit(x: Float[Array, "*batch d"]) -> Float[Array, "*batch d"]:
    """Scale the last axis to length one. A zero vector stays zero."""
    return safe_divide(x, safe_sqrt(jnp.sum(x * x, axis=-1, keepdims=True)))


def wrap(angle: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """The same angle in [-π, π)."""
    return (angle + jnp.pi) % (2 * jnp.pi) - jnp.pi


def smoothstep(x: Array, start: Array | float, end: Array | float) -> Array:
    """Smoothstep from 0 at `start` to 1 at `end`; `end` may be the smaller."""
    t = jnp.clip((x - start) / (end - start), 0, 1)
    return t * t * (3 - 2 * t)
