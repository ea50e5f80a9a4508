"""Face alignment for networks: the crop that lays five landmarks on a template."""

from dataclasses import replace
from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from facepose_jax.core.maths import EXACT, safe_angle, safe_divide, safe_sqrt
from facepose_jax.core.sampling import Frame, crop, crop_axes, pyramid
from facepose_jax.features.upright import Crop, Pixels, upright_angles
from facepose_jax.graph import FaceShape, Location
from facepose_jax.implicit import ImplicitModel, LinearBasis

_FIVE_POINTS = "right_eye", "left_eye", "nose_tip", "mouth_right", "mouth_left"
# Where they lie in ArcFace's crop, whose 112 pixels span about 1.4 face widths.
_PIXELS, _SPAN = 112, 1.4
_FRONTAL = np.transpose(
    [[38.2946, 73.5318, 56.0252, 41.5493, 70.7299], [51.6963, 51.5014, 71.7366, 92.3655, 92.2041]]
)
# The same for a head that looks to the right. It has the frontal one's size, and sits 2 pixels back
# from the middle, since a profile that sits too far forward loses much more than one too far back.
_PROFILE = np.array([[49.5, 51.8], [49.5, 51.8], [67.8, 73.0], [50.4, 92.6], [50.4, 92.6]])


class Alignment(Crop):
    """The crop whose landmarks lie nearest to a template's, by a similarity transform.

    The template is an implicit model of pose. The crop is differentiable in it, in the pixels and
    in the location. Get one from `pose_alignment` or `five_point_alignment`.

    Attributes:
        template: each landmark's (x, y) by azimuth and elevation, in sides of the crop from its
            middle.
        nodes: those landmarks' indices among the graph's.
    """

    template: ImplicitModel = eqx.field(kw_only=True)
    nodes: tuple[int, ...] = eqx.field(kw_only=True, static=True)
    # Networks are trained on crops that are black beyond the photo, and err more on smeared edges.
    black_border: ClassVar[bool] = True

    def frame(self, location: Location) -> Frame:
        """The least-squares similarity from the landmarks to the template, as the crop's frame."""
        points = jnp.asarray(location.landmarks)[np.array(self.nodes)]
        wanted = self.span * self.template(upright_angles(location))
        offsets = points - points.mean(axis=0, keepdims=True)
        moments = jnp.matmul(wanted.T, offsets, precision=EXACT)
        along, across = jnp.trace(moments), moments[0, 1] - moments[1, 0]
        step = safe_divide(jnp.sum(offsets**2), safe_sqrt(along**2 + across**2))
        frame = Frame(points.mean(axis=0), step, safe_angle(across, along), jnp.ones_like(step))
        return replace(frame, centre=frame.to_image(-wanted.mean(axis=0)))

    def cut(self, image: Pixels, location: Location) -> Pixels:
        """The aligned crop of a gray or colour image. It is black beyond the image."""
        frame = self.frame(location)
        axes = jnp.asarray(crop_axes(self.pixels, self.span), frame.step.dtype)
        x, y = frame.place(axes[0][None], axes[1][:, None])
        inside = _within(x, image.shape[1]) * _within(y, image.shape[0])

        def one(channel: Float[Array, "height width"]) -> Array:
            return inside * crop(pyramid(channel), frame, pixels=self.pixels, span=self.span)

        return jax.vmap(one, 2, 2)(image) if image.ndim == 3 else one(image)


def _within(position: Array, length: int) -> Array:
    """The weight that bilinear interpolation gives to real pixels, and not to padding."""
    return jnp.clip(jnp.minimum(position + 1, length - position), 0, 1)


def five_nodes(shape: FaceShape) -> tuple[int, ...]:
    """The indices of the eyes, the nose's tip and the mouth's corners, in ArcFace's order."""
    if missing := sorted(set(_FIVE_POINTS) - set(shape.names)):
        raise ValueError(f"the graph has no node named {', '.join(missing)}")
    return tuple(map(shape.names.index, _FIVE_POINTS))


def _alignment(shape: FaceShape, terms: list[np.ndarray], pixels: int) -> Alignment:
    coefficients = jax.device_put(np.float32(np.stack(terms, axis=1) / _PIXELS))
    template = ImplicitModel(LinearBasis(2), coefficients)
    return Alignment(pixels, _SPAN, template=template, nodes=five_nodes(shape))


def five_point_alignment(shape: FaceShape, *, pixels: int = _PIXELS) -> Alignment:
    """Make the standard ArcFace alignment, whose template is a frontal face at every pose.

    Args:
        shape: the graph's shape, which names the eyes, the nose's tip and the mouth's corners.
        pixels: the length of the crop's side.

    Returns:
        An alignment whose `cut` gives the crop.
    """
    frontal = _FRONTAL - (_PIXELS - 1) / 2
    return _alignment(shape, [frontal, *[0 * frontal] * 4], pixels)


def pose_alignment(shape: FaceShape, *, pixels: int = _PIXELS) -> Alignment:
    """Make the alignment whose template turns with the head, so that a profile keeps its size.

    At azimuth θ the template has x = x_frontal cos θ + x_profile sin θ, and y = y_profile +
    (y_frontal - y_profile) cos θ. For a frontal face it is `five_point_alignment`.

    Args:
        shape: the graph's shape, which names the eyes, the nose's tip and the mouth's corners.
        pixels: the length of the crop's side.

    Returns:
        An alignment whose `cut` gives the crop.

    Example:
        >>> (seen,), image = fp.examine(["who.jpg"]), fp.read_image("who.jpg", colour=True)
        >>> alignment = fp.features.pose_alignment(fp.default_recognizer().graph.shape)
        >>> jax.jit(fp.features.Alignment.cut)(alignment, image, seen.location).shape
        (112, 112, 3)
    """
    frontal, profile = (points - (_PIXELS - 1) / 2 for points in (_FRONTAL, _PROFILE))
    cosine, sine = frontal - profile * (0, 1), profile * (1, 0)
    return _alignment(shape, [frontal, cosine, sine, 0 * frontal, 0 * frontal], pixels)
