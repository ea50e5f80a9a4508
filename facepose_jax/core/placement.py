"""Where a head is in an image."""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.maths import EXACT
from facepose_jax.core.rotations import pose_to_rotation


class Placement(eqx.Module):
    """A weak-perspective camera for a head measured in face widths.

    Attributes:
        pose: (yaw, pitch, roll) in radians.
        centre: the (x, y) pixel of the head's origin, about 7 cm behind the nose's tip.
        size: pixels per face width. It does not change as the head turns.
    """

    pose: Float[Array, "*batch 3"]
    centre: Float[Array, "*batch 2"]
    size: Float[Array, "*batch"]

    def project(self, points: Float[Array, "n 3"]) -> Float[Array, "n 2"]:
        """Project 3D points of one head into the image.

        Args:
            points: in face widths from the head's origin; x is the person's left, y up, z forward.

        Returns:
            Each point's (x, y) in pixels.

        Examples:
            >>> frontal = fp.Placement(jnp.zeros(3), jnp.array([100.0, 80.0]), jnp.array(50.0))
            >>> frontal.project(jnp.array([[0.5, 0.5, 0.0]])).tolist()
            [[125.0, 55.0]]
        """
        return self.centre[None] + self.size * flatten(pose_to_rotation(self.pose), points)


def flatten(rotation: Float[Array, "3 3"], points: Float[Array, "n 3"]) -> Float[Array, "n 2"]:
    """Orthographic projection: rotate points and drop their depth. The result's y points down."""
    return jnp.matmul(points, jnp.stack([rotation[0], -rotation[1]], axis=1), precision=EXACT)
