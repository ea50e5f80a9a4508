"""Mugshots: 64x64 crops in which a person's frontal and profile views have the same rows."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.maths import safe_divide
from facepose_jax.core.rotations import pose_to_view
from facepose_jax.core.sampling import Frame, crop, pyramid, sample
from facepose_jax.features.upright import upright_frame, upright_landmarks
from facepose_jax.graph import FaceShape, Location

PIXELS, _SPAN = 64, 1.9
# The crop's middle is this far above the head's origin and, in profile, behind it, in face widths.
_ABOVE, _BEHIND = 0.12, 0.2
_SKIN = 0.55
Mugshot = Float[Array, "64 64"]


def facing(location: Location) -> Float[Array, ""]:
    """1 if the nose points to the image's right, else -1."""
    azimuth = pose_to_view(location.pose)[0]
    return jnp.where(azimuth < 0, -1, 1).astype(azimuth.dtype)


def mugshot_frame(shape: FaceShape, location: Location) -> Frame:
    """The upright frame, fitted to the heights of the nodes that show and mirrored to look right.

    Heights are what the two views share; the face's width is a guess in profile.
    """
    upright, points = upright_frame(location), upright_landmarks(location)
    azimuth, elevation, _ = pose_to_view(location.pose)
    usual = upright.to_crop(location.placement.project(shape.nodes))
    share = safe_divide(location.visibility, location.visibility.sum())[:, None]
    middle, usual_middle = jnp.sum(share * points, axis=0), jnp.sum(share * usual, axis=0)
    heights, usual_heights = points[:, 1] - middle[1], usual[:, 1] - usual_middle[1]
    # The constant keeps the located size where few nodes show.
    scale = (jnp.sum(share[:, 0] * heights * usual_heights) + 1e-3) / (
        jnp.sum(share[:, 0] * usual_heights**2) + 1e-3
    )
    offset = jnp.stack([-_BEHIND * jnp.sin(azimuth), -_ABOVE * jnp.cos(elevation)])
    centre = upright.to_image(middle + scale * (offset - usual_middle))
    return Frame(centre, scale * upright.step, upright.spin, facing(location))


def mugshot(shape: FaceShape, image: Float[Array, "height width"], location: Location) -> Mugshot:
    """The whole head, upright and with the skin at one brightness.

    A face that turns to the left is mirrored, so every profile looks to the right, and shows the
    side that is in the left half of a frontal mugshot.
    """
    frame = mugshot_frame(shape, location)
    pixels = crop(pyramid(image), frame, pixels=PIXELS, span=_SPAN)
    nodes = sample(pixels, to_pixels(frame, location.landmarks))
    skin = safe_divide(jnp.sum(location.visibility * nodes), location.visibility.sum())
    return jnp.clip(pixels * _SKIN / (skin + 0.02), 0, 1)


def to_pixels(frame: Frame, points: Float[Array, "n 2"]) -> Float[Array, "n 2"]:
    """Pixels of the image as those of the mugshot cut through `frame`."""
    return frame.to_crop(points) * (PIXELS / _SPAN) + (PIXELS - 1) / 2


def frontal_half(frontal: Mugshot) -> Float[Array, "64 32"]:
    """The half of a frontal mugshot that its profile shows. Mirror it first for the other side."""
    return frontal[:, : PIXELS // 2]


def profile_half(profile: Mugshot) -> Float[Array, "64 32"]:
    """The half of a profile that shows from the front: all but the back of the head."""
    return profile[:, PIXELS // 2 :]
