"""Whole synthetic photos: a rendered head in front of a random background."""

import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from facepose_jax.core.placement import Placement
from facepose_jax.core.random import RandomStream
from facepose_jax.synthetic.backgrounds import clutter
from facepose_jax.synthetic.head import Head, HeadModel
from facepose_jax.synthetic.rendering import Rendering, render
from facepose_jax.synthetic.scene import random_scene


def random_photo(
    model: HeadModel,
    head: Head,
    pose: Float[Array, "3"],
    key: PRNGKeyArray,
    *,
    shape: tuple[int, int],
    variety: Array | float = 1.0,
    face_share: Array | float = 0.38,
) -> tuple[Float[Array, "height width 3"], Rendering]:
    """Render a photo of a head at a given pose, with random lighting, framing and background.

    Args:
        model: the morphable model.
        head: the person.
        pose: (yaw, pitch, roll) in radians.
        key: draws everything but the person and the pose.
        shape: (height, width) in pixels.
        variety: how far the conditions vary, from 0 to 1, as in `random_scene`.
        face_share: the face's width as a share of the shorter side. It varies by ±10%.

    Returns:
        The RGB photo in [0, 1], and the rendering with its ground truth.

    Examples:
        >>> model, key = fp.default_head_model(), jax.random.key(0)
        >>> head = jax.jit(fp.synthetic.random_head)(model, key)
        >>> shoot = jax.jit(fp.synthetic.random_photo, static_argnames="shape")
        >>> photo, truth = shoot(model, head, jnp.array([1.2, 0, 0]), key, shape=(48, 64))
        >>> visible = dict(zip(model.names, truth.visible.tolist()))
        >>> photo.shape, visible["right_eye"], visible["left_ear"]
        ((48, 64, 3), True, False)
    """
    stream = RandomStream(key)
    size = face_share * min(shape) * stream.uniform(0.9, 1.1)
    centre = jnp.array([shape[1], shape[0]], size.dtype) * stream.uniform(0.45, 0.55, 2)
    scene = random_scene(stream.key(), variety=variety)
    drawn = render(model, head, Placement(pose, centre, size), scene, shape=shape, oversample=2)
    return drawn.over(clutter(stream.key(), shape)), drawn
