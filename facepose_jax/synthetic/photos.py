"""Whole synthetic photos: a head in a room."""

import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from facepose_jax.core.placement import Placement
from facepose_jax.core.random import Dice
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
    """An RGB photo of `head` at `pose` before clutter, and the truth about it.

    The face is about `face_share` of the shorter side wide. `variety` is as in `random_scene`.
    """
    dice = Dice(key)
    size = face_share * min(shape) * dice.uniform(0.9, 1.1)
    centre = jnp.array([shape[1], shape[0]], size.dtype) * dice.uniform(0.45, 0.55, 2)
    scene = random_scene(dice.key(), variety=variety)
    drawn = render(model, head, Placement(pose, centre, size), scene, shape=shape, oversample=2)
    return drawn.over(clutter(dice.key(), shape)), drawn
