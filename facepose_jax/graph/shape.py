"""The graph's 3D shape, and the result of laying it on an image."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from facepose_jax.core.placement import Placement
from facepose_jax.core.rotations import pose_to_view
from facepose_jax.core.sampling import sample

# The probability of a face from which a location counts as found.
FOUND = 0.5
# A covered node's weight. It is not zero, so that a face of which nothing is seen can be ranked.
COVERED = 2.0**-7


class FaceShape(eqx.Module):
    """A typical face's nodes, and from which directions each can be seen.

    Attributes:
        nodes: mirror-symmetric positions in face widths; x is the person's left, y up, z forward.
        visibility_table: the share of people in whom each node shows, over even steps of
            elevation (±90°) and azimuth (±180°). Below a half, the node counts as hidden.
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
        return jnp.clip(2 * table - 1, 0, 1)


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
        visibility: each node's weight: 0 where the head hides it or it is outside the image, and
            near 0 where it is covered or too blurred to read.
        box: x0, y0, x1, y1 around the face, from forehead to chin. It lies within the image.
        confidence: from 0 to 1, that this is a face.
    """

    placement: Placement
    landmarks: Float[Array, "*batch nodes 2"]
    visibility: Float[Array, "*batch nodes"]
    box: Float[Array, "*batch 4"]
    confidence: Float[Array, "*batch"]

    def __repr__(self) -> str:
        if not eqx.is_array(self.box) or isinstance(self.box, jax.core.Tracer) or self.box.ndim > 1:
            return eqx.tree_pformat(self)
        pose = "yaw {:.1f}°, pitch {:.1f}°, roll {:.1f}°".format(*np.degrees(self.pose))
        box = "({:.0f}, {:.0f}, {:.0f}, {:.0f})".format(*np.asarray(self.box))
        return f"<Location: {pose}, box {box}, confidence {self.confidence:.2f}>"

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
        """Which nodes the head hides, or lie outside the image."""
        return self.visibility == 0

    @property
    def covered(self) -> Bool[Array, "*batch nodes"]:
        """Which of the other nodes lie under something, such as sunglasses, or are a blur."""
        return (self.visibility > 0) & (self.visibility <= COVERED)


def lay_graph(
    shape: FaceShape,
    placement: Placement,
    landmarks: Float[Array, "nodes 2"],
    confidence: Float[Array, ""],
    extent: Float[Array, "2"],
) -> Location:
    """The location of a graph in an image whose (width, height) is `extent`."""
    inside = jnp.all((landmarks >= -0.5) & (landmarks <= extent[None] - 0.5), axis=1)
    visibility = jnp.where(inside, shape.visibility(pose_to_view(placement.pose)), 0)
    # The box is the face's: nodes behind the head's origin, such as the ears, stay out of it.
    front = shape.nodes[:, 2:] >= 0
    low = jnp.min(landmarks, axis=0, where=front, initial=jnp.inf)
    high = jnp.max(landmarks, axis=0, where=front, initial=-jnp.inf)
    box = jnp.clip(jnp.concatenate([low, high]), 0, jnp.tile(extent, 2) - 1)
    return Location(placement, landmarks, visibility, box, confidence)
