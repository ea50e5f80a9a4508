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
        """The pixels at which points of the head appear."""
        return self.centre[None] + self.size * flatten(pose_to_rotation(self.pose), points)


def flatten(rotation: Float[Array, "3 3"], points: Float[Array, "n 3"]) -> Float[Array, "n 2"]:
    """Rotate points and drop their depth, with y pointing down as in an image."""
    return jnp.matmul(points, jnp.stack([rotation[0], -rotation[1]], axis=1), precision=EXACT)
