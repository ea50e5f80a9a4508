"""Derives a graph's shape from a head model."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from facepose_jax.core.maths import unit
from facepose_jax.core.rotations import view_to_rotation
from facepose_jax.graph.shape import FaceShape, mirror_order
from facepose_jax.synthetic.head import HeadModel, in_face_widths
from facepose_jax.synthetic.raster import unoccluded


def face_shape(model: HeadModel, key: PRNGKeyArray, *, heads: int = 12) -> FaceShape:
    """Derive a graph's 3D nodes and their self-occlusion table from a head model.

    Args:
        model: its landmarks become the nodes.
        key: draws the heads on which visibility is measured.
        heads: the number of those heads.

    Returns:
        The mean head's nodes in face widths, and the share of heads in which each is visible, at
        steps of 10° in azimuth and elevation. Both are made mirror-symmetric.
    """
    mirror = mirror_order(model.names)
    nodes = in_face_widths(model.mean[model.nodes])
    azimuth, elevation = jnp.meshgrid(jnp.linspace(-1, 1, 37), jnp.linspace(-0.5, 0.5, 19))
    views = jnp.pi * jnp.stack([azimuth, elevation, jnp.zeros_like(azimuth)], -1).reshape(-1, 3)
    outward = unit(model.mean[model.nodes] * jnp.array([[1.0, 0.3, 1.0]]))
    # Nodes are offset from the skin. Midline ones get more, to stay visible on a profile's outline.
    lift = jnp.where(mirror == jnp.arange(len(mirror)), 0.6, 0.15)[:, None] * outward

    def seen(key: PRNGKeyArray) -> Array:
        person, wobble = jax.random.split(key)
        vertices = model.vertices(jax.random.normal(person, (len(model.identity),)), jnp.zeros(4))
        points = vertices[model.nodes] + lift

        def from_view(view: Array) -> Array:
            turn = view_to_rotation(view).T
            return unoccluded(points @ turn, (vertices @ turn)[model.triangles], margin=0.3)

        return jax.lax.map(from_view, views + 0.05 * jax.random.normal(wobble, views.shape))

    shares = jax.lax.map(seen, jax.random.split(key, heads)).mean(axis=0, dtype=nodes.dtype)
    table = shares.T.reshape(-1, *azimuth.shape)
    return FaceShape(
        nodes=(nodes + nodes[mirror] * jnp.array([[-1.0, 1, 1]])) / 2,
        visibility_table=(table + table[mirror, :, ::-1]) / 2,
        names=model.names,
    )
