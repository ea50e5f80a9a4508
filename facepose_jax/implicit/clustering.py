"""k-means clustering of poses, to choose the pieces of a piecewise model."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.maths import EXACT, as_float, safe_divide
from facepose_jax.core.shapes import check_shape
from facepose_jax.implicit.basis import PiecewiseBasis

_ITERATIONS, _MIN_WIDTH = 30, 0.1


def cluster_poses(
    angles: Float[Array, "views angles"],
    count: int,
    *,
    weights: Float[Array, " views"] | None = None,
) -> PiecewiseBasis:
    """Choose the pieces of a piecewise basis by k-means clustering of poses.

    Initialisation is by farthest-point sampling, so no key is needed.

    Args:
        angles: each view's pose, in radians.
        count: the number of clusters, k.
        weights: how much each view counts. Zero marks padding.

    Returns:
        A piece for each cluster (Eq. 7), centred on its mean. The width is the cluster's RMS
        distance from that mean, and at least 0.1 radians.

    Examples:
        >>> yaws = jnp.array([[-1.25], [-0.75], [0.25], [0.75]])
        >>> fp.implicit.cluster_poses(yaws, 2).centres.tolist()
        [[-1.0], [0.5]]
    """
    check_shape("angles (views, angles)", angles, (None, None))
    if count < 1:
        raise ValueError(f"count must be at least 1, got {count}")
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

    def assignments(centres: Array) -> Float[Array, "views centres"]:
        nearest = jax.nn.one_hot(distances(centres).argmin(axis=1), count, dtype=angles.dtype)
        return safe_divide(nearest * weight[:, None], (weight @ nearest)[None])

    def update(_: Array, centres: Array) -> Array:
        share = assignments(centres)
        means = jnp.matmul(share.T, angles, precision=EXACT)
        return jnp.where(share.sum(axis=0)[:, None] > 0, means, centres)

    _, start = jax.lax.scan(farthest, jnp.full(len(angles), jnp.inf, angles.dtype), length=count)
    centres = jax.lax.fori_loop(0, _ITERATIONS, update, start)
    variance = jnp.sum(assignments(centres) * distances(centres), axis=0)
    return PiecewiseBasis(centres, jnp.sqrt(jnp.maximum(variance, _MIN_WIDTH**2)))
