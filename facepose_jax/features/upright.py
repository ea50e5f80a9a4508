"""The upright crop of a located face, in which its features are taken."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.rotations import pose_to_view
from facepose_jax.core.sampling import Frame
from facepose_jax.graph import Location


def upright_frame(location: Location) -> Frame:
    """The frame, in face widths, that undoes the head's position, size and spin."""
    placement = location.placement
    spin = pose_to_view(placement.pose)[2]
    return Frame(placement.centre, placement.size, spin, jnp.ones_like(spin))


def upright_landmarks(location: Location) -> Float[Array, "nodes 2"]:
    """Landmarks in `upright_frame`: the values for an implicit model of landmark positions."""
    return upright_frame(location).to_crop(location.landmarks)


def upright_angles(location: Location) -> Float[Array, "2"]:
    """Azimuth and elevation: the yaw and pitch that remain once the face is turned upright."""
    return pose_to_view(location.pose)[:2]
