"""Okada's PCA step before the fit (section 2.2): keep only the views' principal components."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.face import Face, without_padding
from facepose_jax.core.maths import EXACT, safe_divide
from facepose_jax.core.shapes import check_shape


def keep_components(views: Face, count: int) -> Face:
    """Reconstruct one person's views from their leading principal components (PCA), node by node.

    Fitting the result equals fitting in that subspace and mapping back. Gradients treat the
    subspace as constant, since its own gradient is infinite where two eigenvalues are equal.

    Args:
        views: one person's faces, with features (views, nodes, features). The PCA uses the weights.
        count: the number of components to keep at each node.

    Returns:
        Faces of the same shape: each node's mean plus its projection on those components.
    """
    check_shape("features (views, nodes, features)", views.features, (None,) * 3)
    if count < 1:
        raise ValueError(f"count must be at least 1, got {count}")

    def project(values: Float[Array, "views features"], weights: Array) -> Array:
        share = safe_divide(weights, weights.sum())[:, None]
        mean = jnp.sum(share * values, axis=0, keepdims=True)
        covariance = jnp.matmul((share * (values - mean)).T, values - mean, precision=EXACT)
        axes = jnp.linalg.eigh(jax.lax.stop_gradient(covariance))[1][:, -count:]
        return mean + jnp.einsum("vf,fc,gc->vg", values - mean, axes, axes, precision=EXACT)

    views = without_padding(views)
    return Face(jax.vmap(project, 1, 1)(views.features, views.weights), views.angles, views.weights)
