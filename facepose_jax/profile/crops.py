"""Mugshots: 64x64 crops in which the rows of a person's frontal and profile views correspond."""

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
_SKIN_BRIGHTNESS = 0.55
Mugshot = Float[Array, "64 64"]


def facing(location: Location) -> Float[Array, ""]:
    """1 if the nose points to the image's right, else -1."""
    azimuth = pose_to_view(location.pose)[0]
    return jnp.where(azimuth < 0, -1, 1).astype(azimuth.dtype)


def mugshot_frame(shape: FaceShape, location: Location) -> Frame:
    """The mugshot's frame: upright, and mirrored so that the nose points right.

    Its scale is fitted to the visible landmarks' heights, which both views share. The face's width
    cannot be measured in profile.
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
    """Cut an aligned 64x64 crop of the whole head, with the skin's brightness normalised.

    A face that turns to the left is mirrored, so every profile looks to the right, and shows the
    side that is in the left half of a frontal mugshot.

    Args:
        shape: the graph's shape, whose nodes are the alignment's reference.
        image: gray floats in [0, 1].
        location: the face, in the image's pixels.

    Returns:
        An upright gray image in [0, 1] that spans 1.9 face widths.

    Examples:
        >>> (result,), shape = fp.examine(["who.jpg"]), fp.default_recognizer().graph.shape
        >>> jax.jit(fp.profile.mugshot)(shape, fp.read_image("who.jpg"), result.location).shape
        (64, 64)
    """
    frame = mugshot_frame(shape, location)
    pixels = crop(pyramid(image), frame, pixels=PIXELS, span=_SPAN)
    nodes = sample(pixels, to_pixels(frame, location.landmarks))
    skin = safe_divide(jnp.sum(location.visibility * nodes), location.visibility.sum())
    return jnp.clip(pixels * _SKIN_BRIGHTNESS / (skin + 0.02), 0, 1)


def to_pixels(frame: Frame, points: Float[Array, "n 2"]) -> Float[Array, "n 2"]:
    """Map points from the image's pixels to those of the mugshot with this `frame`."""
    return frame.to_crop(points) * (PIXELS / _SPAN) + (PIXELS - 1) / 2


def frontal_half(frontal: Mugshot) -> Float[Array, "64 32"]:
    """The half of a frontal mugshot that its profile shows. Mirror it first for the other side."""
    return frontal[:, : PIXELS // 2]


def profile_half(profile: Mugshot) -> Float[Array, "64 32"]:
    """The half of a profile that shows from the front: all but the back of the head."""
    return profile[:, PIXELS // 2 :]
