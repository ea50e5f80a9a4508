"""Rendered frontal and profile photos, a few degrees off in pose and each in its own light."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from experiments import data
from experiments.huesken.sweeps import shoot
from experiments.training.london_fit import ict_model
from experiments.training.london_heads import blended_head, london_heads
from experiments.training.renders import FOLDS
from facepose_jax.core.random import RandomStream
from facepose_jax.core.trees import map_images, stack, take
from facepose_jax.synthetic import Head, HeadModel, random_scene


@jax.jit
def _pair(model: HeadModel, head: Head, key: Array) -> Array:
    stream = RandomStream(key)
    poses = stream.uniform(-5, 5, 2, 3).at[1, 0].add(jnp.where(stream.chance(0.5), 85, -85))
    glasses = random_scene(stream.key(), variety=0.5).glasses

    def one(view: tuple[Array, Array]) -> Array:
        light, noise = jax.random.split(view[1])
        scene = replace(random_scene(light, variety=0.5), glasses=glasses)
        return shoot(model, head, jnp.radians(view[0]), scene, 0.01, noise).image

    return map_images(one, (poses, jax.random.split(stream.key())))


@data.cached
def mugshot_renders(group: str, count: int) -> np.ndarray:
    """Images as (heads, 2): the group's London people, then even blends of two on random shapes.

    The group is "test", or the training people who are "held-out" (fold 0) or "fitted" (the rest).
    """
    heads = london_heads("test" if group == "test" else "train")
    if group != "test":
        heads = take(heads, (np.arange(len(heads.identity)) % FOLDS == 0) == (group == "held-out"))
    model, on_device, blend = (
        jax.device_put(ict_model()),
        jax.device_put(heads),
        jax.jit(blended_head),
    )

    def head(index: int, key: Array) -> Head:
        return (
            take(heads, index) if index < len(heads.identity) else blend(on_device, key, 0.5, 0.0)
        )

    keys = jax.random.split(jax.random.key(len(group)), (count, 2))
    return stack(_pair(model, head(index, own[0]), own[1]) for index, own in enumerate(keys))
