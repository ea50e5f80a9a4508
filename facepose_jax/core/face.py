"""The features of a face: what an extractor returns and a gallery compares."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.maths import as_float


class Face(eqx.Module):
    """The features of one view of a face, from any extractor. Leading axes are batches.

    Attributes:
        features: one vector per node. A whole-face embedding is a face with one node.
        angles: the pose angles that the features depend on, in radians, then any other conditions.
        weights: how far each node counts, from 0 (hidden, or padding) to 1.
    """

    features: Float[Array, "*batch nodes features"]
    angles: Float[Array, "*batch angles"]
    weights: Float[Array, "*batch nodes"]


def without_padding(face: Face) -> Face:
    """Convert a face to floats and zero its padding, which may hold anything, NaN included.

    A node of zero weight gets zero features, and a view with no weight at all gets zero angles.
    """
    face = jax.tree.map(as_float, face)
    return Face(
        jnp.where(face.weights[..., None] == 0, 0, face.features),
        jnp.where(face.weights.any(axis=-1, keepdims=True), face.angles, 0),
        face.weights,
    )
