"""Labelled faces, cropped to one size for training."""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float, UInt8

from facepose_jax.core.sampling import crop, plain_frame, pyramid
from facepose_jax.graph.fitting import place, place_at_pose
from facepose_jax.graph.shape import FaceShape

PIXELS, FACE_PIXELS = 160, 60.0


class Portrait(eqx.Module):
    """A labelled face, about 60 pixels wide, in the middle of a square of 160.

    Attributes:
        image: gray values, already multiplied by the matte.
        matte: 255 on the person, 0 where training may put another background.
        landmarks: the (x, y) of every node, hidden ones too.
        pose: (yaw, pitch, roll) in radians.
    """

    image: UInt8[Array, "*batch 160 160"]
    matte: UInt8[Array, "*batch 160 160"]
    landmarks: Float[Array, "*batch nodes 2"]
    pose: Float[Array, "*batch 3"]


def to_bytes(image: Float[Array, "*shape"]) -> UInt8[Array, "*shape"]:
    """Values in [0, 1] as 0 to 255."""
    return jnp.round(255 * jnp.clip(image, 0, 1)).astype(jnp.uint8)


def portrait(
    shape: FaceShape,
    image: Float[Array, "height width"],
    landmarks: Float[Array, "nodes 2"],
    *,
    pose: Float[Array, "3"] | None = None,
    matte: Float[Array, "height width"] | None = None,
) -> Portrait:
    """Cut a training portrait from a gray image of any size.

    Args:
        shape: the graph's shape; `landmarks` follow the order of its names.
        image: values in [0, 1].
        landmarks: (x, y) pixels. Rows of NaN are filled in from the shape; four must be known.
        pose: the head's pose, if known. By default it is fitted to the landmarks.
        matte: 1 on the person and 0 behind. By default the background is kept.

    Returns:
        The face scaled to 60 pixels wide in a square of 160, with its labels in those pixels.
        Stack portraits with `core.stack` for `train_graph`.
    """
    placement = place(shape, landmarks) if pose is None else place_at_pose(shape, landmarks, pose)
    # With too few known, the gaps stay NaN, and `train_graph` names the portrait.
    gaps = jnp.isnan(landmarks) & (jnp.isfinite(landmarks).all(axis=1).sum() >= 4)
    landmarks = jnp.where(gaps, placement.project(shape.nodes), landmarks)
    matte = jnp.ones_like(image) if matte is None else matte
    frame = plain_frame(placement.centre, placement.size / FACE_PIXELS)
    image, matte = (
        to_bytes(crop(pyramid(layer), frame, pixels=PIXELS, span=PIXELS))
        for layer in (image * matte, matte)
    )
    return Portrait(image, matte, frame.to_crop(landmarks) + (PIXELS - 1) / 2, placement.pose)
