"""The upright crop of a located face, in which its features are taken."""

from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.placement import Placement
from facepose_jax.core.rotations import pose_to_view, view_to_pose
from facepose_jax.core.sampling import Frame, crop, pyramid
from facepose_jax.graph import Location

Pixels = Float[Array, "height width *channels"]


def upright_frame(location: Location) -> Frame:
    """The frame, in face widths, that undoes the head's position, size and spin."""
    placement = location.placement
    spin = pose_to_view(placement.pose)[2]
    return Frame(placement.centre, placement.size, spin, jnp.ones_like(spin))


class Crop(eqx.Module):
    """A square around the head, turned so that the head is upright and scaled to its size.

    The head's origin, about 7 cm behind the nose's tip, is in the middle.

    Attributes:
        pixels: the length of a side.
        span: the same in face widths. 1.0 shows the face alone, and 1.75 the whole head.
        black_border: whether it is black beyond the photo. If not, the photo's edges repeat.
    """

    pixels: int = eqx.field(static=True)
    span: float = eqx.field(static=True, default=1.75)
    black_border: ClassVar[bool] = False

    def __check_init__(self) -> None:
        if not (1 <= self.pixels <= 4096 and 0 < self.span <= 8):
            raise ValueError("a crop has 1 to 4,096 pixels a side, and spans up to 8 face widths")

    def frame(self, location: Location) -> Frame:
        """Where the crop lies in the image. A side is `span` of the frame's units."""
        return upright_frame(location)

    def cut(self, image: Pixels, location: Location) -> Pixels:
        """The crop of a gray or colour image."""
        return upright_crop(image, location, pixels=self.pixels, span=self.span)

    def __call__(self, image: Pixels, location: Location) -> tuple[Pixels, Location]:
        """The crop of a gray or colour image, and the same location in the crop's pixels."""
        frame, zoom, head = self.frame(location), self.pixels / self.span, location.placement

        def here(points: Array) -> Array:
            return zoom * frame.to_crop(points) + (self.pixels - 1) / 2

        x0, y0, x1, y1 = location.box
        corners = here(jnp.array([[x0, y0], [x1, y0], [x0, y1], [x1, y1]]))
        pose = view_to_pose(pose_to_view(location.pose).at[2].add(-frame.spin))
        moved = Location(
            Placement(pose, here(head.centre), zoom * (head.size / frame.step)),
            here(location.landmarks),
            location.visibility,
            jnp.concatenate([corners.min(axis=0), corners.max(axis=0)]),
            location.confidence,
        )
        return self.cut(image, location), moved


def upright_crop(image: Pixels, location: Location, *, pixels: int, span: float = 1.75) -> Pixels:
    """Cut out the head, upright and at a standard size, without aliasing.

    Args:
        image: floats, gray or with colour channels last. Its edges repeat beyond it.
        location: the face, in the image's pixels.
        pixels: the length of the crop's side.
        span: the same in face widths.

    Returns:
        A square image with the head's origin in the middle.
    """

    def one(channel: Float[Array, "height width"]) -> Array:
        return crop(pyramid(channel), upright_frame(location), pixels=pixels, span=span)

    return jax.vmap(one, 2, 2)(image) if image.ndim == 3 else one(image)


def upright_landmarks(location: Location) -> Float[Array, "nodes 2"]:
    """Take the head's position, size and turn within the image out of its landmarks.

    Args:
        location: one face.

    Returns:
        Each node's (x, y) in face widths from the middle of `upright_crop`.
    """
    return upright_frame(location).to_crop(location.landmarks)


def upright_angles(location: Location) -> Float[Array, "2"]:
    """Find the two angles that decide how a face looks once it is turned upright.

    Args:
        location: one face.

    Returns:
        Azimuth and elevation in radians. Near the front they equal yaw and pitch.
    """
    return pose_to_view(location.pose)[:2]
