"""The 3D morphable model (3DMM) and one person's head. Lengths are centimetres, in ICT's axes."""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from facepose_jax.core.maths import unit

FACE_WIDTH = 14.7
ORIGIN = (0.0, 1.0, 6.0)


class HeadModel(eqx.Module):
    """A 3D morphable model (3DMM): a mean head with linear modes of identity and expression.

    Attributes:
        mean: the neutral head's vertices, in centimetres.
        triangles: indices into the vertices, counter-clockwise seen from outside.
        identity: offsets for one standard deviation of each mode.
        expression: offsets for a full smile, open jaw, pucker and raised brows.
        eyeball: which vertices belong to the eyeballs.
        nodes: the vertex of each landmark.
        names: the name of each landmark.
    """

    mean: Float[Array, "vertices 3"]
    triangles: Int[Array, "triangles 3"]
    identity: Float[Array, "modes vertices 3"]
    expression: Float[Array, "4 vertices 3"]
    eyeball: Bool[Array, " vertices"]
    nodes: Int[Array, " nodes"]
    names: tuple[str, ...] = eqx.field(static=True)

    def vertices(
        self, identity: Float[Array, " modes"], expression: Float[Array, "4"]
    ) -> Float[Array, "vertices 3"]:
        """Compute the mesh of one person with one expression.

        Args:
            identity: the weight of each identity mode, in standard deviations.
            expression: the blendshape weights, from 0 to 1: smile, open jaw, pucker, raised brows.

        Returns:
            The vertices in centimetres.
        """
        return (
            self.mean
            + jnp.tensordot(identity, self.identity, 1)
            + jnp.tensordot(expression, self.expression, 1)
        )


class Mesh(eqx.Module):
    """Triangles with a colour at each vertex."""

    vertices: Float[Array, "vertices 3"]
    triangles: Int[Array, "triangles 3"]
    colours: Float[Array, "vertices 3"]


class Head(eqx.Module):
    """One person: the weights of a `HeadModel`'s modes, a skin texture and a hair style.

    Attributes:
        identity: weights of the identity modes, each about N(0, 1).
        texture: the RGB albedo in [0, 1], as a map of longitude and latitude around the head.
        hair_colour: RGB.
        hair_style: eight numbers in [0, 1]; see `HairStyle`.
    """

    identity: Float[Array, "*batch modes"]
    texture: Float[Array, "*batch rows columns 3"]
    hair_colour: Float[Array, "*batch 3"]
    hair_style: Float[Array, "*batch 8"]


def in_face_widths(vertices: Float[Array, "n 3"]) -> Float[Array, "n 3"]:
    """Convert to the units and origin that a `Placement` projects."""
    return (vertices - jnp.array([ORIGIN], vertices.dtype)) / FACE_WIDTH


def vertex_normals(
    vertices: Float[Array, "vertices 3"], triangles: Int[Array, "triangles 3"]
) -> Float[Array, "vertices 3"]:
    """Unit normals, each the area-weighted mean over the vertex's triangles."""
    a, b, c = (vertices[triangles[:, i]] for i in range(3))
    normals = jnp.cross(b - a, c - a)
    return unit(jnp.zeros_like(vertices).at[triangles].add(normals[:, None]))
