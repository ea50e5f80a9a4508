"""The upright crop of a located face, in which its features are taken."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.rotations import pose_to_view
from facepose_jax.core.sampling import Frame, crop, pyramid
from facepose_jax.graph import Location


def upright_frame(location: Location) -> Frame:
    """The frame, in face widths, that undoes the head's position, size and spin."""
    placement = location.placement
    spin = pose_to_view(placement.pose)[2]
    return Frame(placement.centre, placement.size, spin, jnp.ones_like(spin))


def upright_crop(
    image: Float[Array, "height width"], location: Location, *, pixels: int, span: float = 1.75
) -> Float[Array, "pixels pixels"]:
    """The head in a square of `span` face widths, with its origin in the middle."""
    return crop(pyramid(image), upright_frame(location), pixels=pixels, span=span)


def upright_landmarks(location: Location) -> Float[Array, "nodes 2"]:
    """Landmarks in face widths from the middle of `upright_crop`."""
    return upright_frame(location).to_crop(location.landmarks)


def upright_angles(location: Location) -> Float[Array, "2"]:
    """Azimuth and elevation: the yaw and pitch that remain once the face is turned upright."""
    return pose_to_view(location.pose)[:2]
