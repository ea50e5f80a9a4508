"""The graph's 3D shape, and the result of laying it on an image."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from facepose_jax.core.placement import Placement
from facepose_jax.core.rotations import pose_to_view
from facepose_jax.core.sampling import sample

# Nodes at least this visible count as seen.
SEEN = 0.5
# The probability of a face from which a location counts as found.
FOUND = 0.5


class FaceShape(eqx.Module):
    """A typical face's nodes, and from which directions each can be seen.

    Attributes:
        nodes: mirror-symmetric positions in face widths; x is the person's left, y up, z forward.
        visibility_table: 0 to 1 over even steps of elevation (±90°) and azimuth (±180°).
        names: the nodes' names. Mirror partners differ in "left" and "right".
    """

    nodes: Float[Array, "nodes 3"]
    visibility_table: Float[Array, "nodes elevations azimuths"]
    names: tuple[str, ...] = eqx.field(static=True)

    @property
    def mirror(self) -> np.ndarray:
        """The index of each node's mirror partner."""
        return mirror_order(self.names)

    def visibility(self, view: Float[Array, "3"]) -> Float[Array, " nodes"]:
        """How well each node shows from (azimuth, elevation, spin); 0 where the head hides it."""
        _, elevations, azimuths = self.visibility_table.shape
        across = (view[0] / (2 * jnp.pi) + 0.5) * (azimuths - 1)
        point = jnp.stack([across, (view[1] / jnp.pi + 0.5) * (elevations - 1)])
        table = jax.vmap(sample, (0, None))(self.visibility_table, point)
        return jnp.clip(2 * (table - SEEN), 0, 1)


def mirror_order(names: tuple[str, ...]) -> np.ndarray:
    """For each name, the index of the one with "left" and "right" exchanged."""
    swap = {"left": "right", "right": "left"}
    partners = ["_".join(swap.get(word, word) for word in name.split("_")) for name in names]
    if missing := sorted(set(partners) - set(names)):
        raise ValueError(f"the nodes lack these mirror partners: {', '.join(missing)}")
    return np.array([names.index(partner) for partner in partners])


class Location(eqx.Module):
    """A face in an image.

    Attributes:
        placement: the head's pose, centre and size.
        landmarks: the (x, y) of every node, hidden ones too.
        visibility: each node's weight, 0 where the head hides it or it is outside the image.
        confidence: from 0 to 1, that this is a face.
    """

    placement: Placement
    landmarks: Float[Array, "*batch nodes 2"]
    visibility: Float[Array, "*batch nodes"]
    confidence: Float[Array, "*batch"]

    @property
    def pose(self) -> Float[Array, "*batch 3"]:
        """(yaw, pitch, roll) in radians."""
        return self.placement.pose

    @property
    def found(self) -> Bool[Array, "*batch"]:
        """Whether there is a face. If not, the other fields describe the likeliest spot."""
        return self.confidence >= FOUND

    @property
    def hidden(self) -> Bool[Array, "*batch nodes"]:
        """Which nodes cannot be seen."""
        return self.visibility == 0

    @property
    def box(self) -> Float[Array, "*batch 4"]:
        """x0, y0, x1, y1 around all landmarks. It may reach outside the image."""
        corners = [self.landmarks.min(axis=-2), self.landmarks.max(axis=-2)]
        return self.landmarks.__array_namespace__().concat(corners, axis=-1)


def visible_nodes(
    shape: FaceShape,
    pose: Float[Array, "3"],
    landmarks: Float[Array, "nodes 2"],
    extent: Float[Array, "2"],
) -> Float[Array, " nodes"]:
    """Each node's weight at `pose`, in an image whose (width, height) is `extent`."""
    inside = jnp.all((landmarks >= -0.5) & (landmarks <= extent[None] - 0.5), axis=1)
    return jnp.where(inside, shape.visibility(pose_to_view(pose)), 0)
