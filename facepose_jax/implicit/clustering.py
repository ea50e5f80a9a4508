"""Finds the pieces of a piecewise model from the poses themselves."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.maths import EXACT, as_float, safe_divide
from facepose_jax.implicit.basis import PiecewiseBasis

_ITERATIONS, _NARROWEST = 30, 0.1


def cluster_poses(
    angles: Float[Array, "views angles"],
    count: int,
    *,
    weights: Float[Array, " views"] | None = None,
) -> PiecewiseBasis:
    """`count` pieces by k-means, each with its cluster's mean and spread as in Eq. 7.

    The start is the farthest-point choice, so no key is needed. Views of zero weight are ignored,
    and no piece is narrower than 0.1 radians.
    """
    if angles.ndim != 2 or count < 1:
        raise ValueError(
            f"expected angles (views, angles) and count >= 1, got {angles.shape}, {count}"
        )
    angles = as_float(angles)
    weight = (
        jnp.ones(len(angles), angles.dtype) if weights is None else weights.astype(angles.dtype)
    )
    angles = jnp.where(weight[:, None] > 0, angles, 0)

    def distances(centres: Array) -> Float[Array, "views centres"]:
        return jnp.sum((angles[:, None] - centres[None]) ** 2, axis=-1)

    def farthest(gap: Array, _: None) -> tuple[Array, Array]:
        centre = angles[jnp.argmax(jnp.where(weight > 0, gap, -1))]
        return jnp.minimum(gap, distances(centre[None])[:, 0]), centre

    def shares(centres: Array) -> Float[Array, "views centres"]:
        nearest = jax.nn.one_hot(distances(centres).argmin(axis=1), count, dtype=angles.dtype)
        return safe_divide(nearest * weight[:, None], (weight @ nearest)[None])

    def update(_: Array, centres: Array) -> Array:
        share = shares(centres)
        means = jnp.matmul(share.T, angles, precision=EXACT)
        return jnp.where(share.sum(axis=0)[:, None] > 0, means, centres)

    _, start = jax.lax.scan(farthest, jnp.full(len(angles), jnp.inf, angles.dtype), length=count)
    centres = jax.lax.fori_loop(0, _ITERATIONS, update, start)
    variance = jnp.sum(shares(centres) * distances(centres), axis=0)
    return PiecewiseBasis(centres, jnp.sqrt(jnp.maximum(variance, _NARROWEST**2)))
