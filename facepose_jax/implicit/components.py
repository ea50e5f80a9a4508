"""Okada's step before the fit (section 2.2): keep only the views' principal components."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.face import Face, without_padding
from facepose_jax.core.maths import EXACT, safe_divide


def keep_components(views: Face, count: int) -> Face:
    """One person's views, each node's features projected on its first `count` components.

    Fitting these equals fitting in that subspace and mapping back. For gradients the subspace is
    held fixed, since its own are infinite where two components are equally strong.
    """
    if views.features.ndim != 3 or count < 1:
        raise ValueError(
            f"expected features (views, nodes, features) and count >= 1, "
            f"got {views.features.shape} and {count}"
        )

    def project(values: Float[Array, "views features"], weights: Array) -> Array:
        share = safe_divide(weights, weights.sum())[:, None]
        mean = jnp.sum(share * values, axis=0, keepdims=True)
        spread = jnp.matmul((share * (values - mean)).T, values - mean, precision=EXACT)
        axes = jnp.linalg.eigh(jax.lax.stop_gradient(spread))[1][:, -count:]
        return mean + jnp.einsum("vf,fc,gc->vg", values - mean, axes, axes, precision=EXACT)

    views = without_padding(views)
    return Face(jax.vmap(project, 1, 1)(views.features, views.weights), views.angles, views.weights)
