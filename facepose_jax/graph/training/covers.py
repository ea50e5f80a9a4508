"""Random occluders drawn on a face: sunglasses, face masks, hats and hands, at any pose."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from facepose_jax.core.placement import Placement
from facepose_jax.core.random import RandomStream, smooth_noise
from facepose_jax.core.sampling import check_gray
from facepose_jax.graph.shape import FaceShape
from facepose_jax.graph.training import occluders
from facepose_jax.graph.training.drawing import Image, head_view

_DRAW = {
    "sunglasses": occluders.sunglasses,
    "mask": occluders.face_mask,
    "hat": occluders.hat,
    "hand": occluders.hand,
}
KINDS = tuple(_DRAW)


def cover(
    key: PRNGKeyArray,
    shape: FaceShape,
    image: Image,
    placement: Placement,
    landmarks: Float[Array, "nodes 2"],
    *,
    kind: str | Int[Array, ""] | None = None,
    background: Image | None = None,
) -> tuple[Image, Image]:
    """Draw one random occluder on a face.

    Args:
        key: the source of the occluder's shape, tone and texture.
        shape: the graph's shape. It must have the shipped graph's node names.
        image: gray values in [0, 1].
        placement: the head's pose, centre and size in `image`.
        landmarks: the (x, y) pixel of every node, hidden ones too.
        kind: one of `KINDS`, or its index, which may be traced. By default any, equally often.
        background: a patch of the image's shape, which at times textures the occluder or is
            reflected in its lenses. By default smooth noise.

    Returns:
        The covered image, and the occluder's opacity from 0 to 1. Cast shadows are not in the
        opacity, and tinted lenses have at least 0.6.
    """
    check_gray(image)
    if isinstance(kind, str) and kind not in KINDS:
        raise ValueError(f"kind must be one of {', '.join(KINDS)}; got {kind!r}")
    if background is not None and background.shape != image.shape:
        raise ValueError(f"expected a background of shape {image.shape}, got {background.shape}")
    stream = RandomStream(key, count=384)
    if background is None:
        background = 0.5 + 0.25 * smooth_noise(stream.key(), (14, 14), (len(image), image.shape[1]))
    view = head_view(shape, image, background.astype(image.dtype), placement, landmarks)

    def branch(name: str) -> tuple[Image, Image]:
        covered, opacity = _DRAW[name](stream, view)
        return jnp.clip(covered, 0, 1).astype(image.dtype), opacity.astype(image.dtype)

    if isinstance(kind, str):
        return branch(kind)
    index = stream.index(len(KINDS)) if kind is None else kind
    return jax.lax.switch(index, [lambda name=name: branch(name) for name in KINDS])
