"""Rendered heads that turn through the 205 poses of the paper's Fig. 5a."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from tqdm import tqdm

from experiments import data
from experiments.training.london_fit import ict_model
from experiments.training.london_heads import blended_head, london_heads
from facepose_jax.core.placement import Placement
from facepose_jax.core.random import RandomStream
from facepose_jax.core.sampling import to_gray
from facepose_jax.core.trees import concatenate, map_images, stack, take
from facepose_jax.graph.training.portraits import to_bytes
from facepose_jax.synthetic import Head, HeadModel, Scene, random_scene, render

PIXELS, FACE_PIXELS = 144, 64.0
# The yaw that each run reaches, in degrees.
REACH = {"paper": 40, "harder": 90}
_TURN, TILT = (x.ravel() for x in np.meshgrid(np.linspace(-1, 1, 41), np.arange(-4, 5, 2)))
ENROLLED = TILT % 4 == 0
ONE_IMAGE = (TILT == 0) & (_TURN == 0)
THREE_IMAGES = (TILT == 0) & np.isin(_TURN, (-0.5, 0, 0.5))
REAL_HEADS = 51


class Shot(NamedTuple):
    """A gray render before a plain wall, and the truth about it."""

    image: Array
    landmarks: Array
    visible: Array
    placement: Placement


def yaws(run: str) -> np.ndarray:
    return REACH[run] * _TURN


def heads(split: str) -> Head:
    """The 51 test people and 12 blends of them or, for development, 24 training people."""
    real = london_heads(split)
    if split == "train":
        return take(real, slice(24))
    keys = jax.random.split(jax.random.key(63), 12)
    return concatenate([real, jax.vmap(blended_head, (None, 0))(jax.device_put(real), keys)])


def studio(key: Array) -> Scene:
    return random_scene(key, variety=0.0)


def shoot(
    model: HeadModel, head: Head, pose: Array, scene: Scene, noise: Array, key: Array
) -> Shot:
    """The head a little off centre and off size, so that the locator is told neither."""
    stream = RandomStream(key)
    centre = (PIXELS - 1) / 2 + stream.uniform(-6, 6, 2)
    placement = Placement(pose, centre, FACE_PIXELS * stream.uniform(0.95, 1.05))
    drawn = render(model, head, placement, scene, shape=(PIXELS, PIXELS), oversample=2)
    image = to_gray(drawn.over(jnp.full_like(drawn.image, 0.6)))
    image += noise * jax.random.normal(stream.key(), image.shape)
    return Shot(to_bytes(image), drawn.landmarks, drawn.visible, placement)


def each_head(split: str, shots: Callable[[HeadModel, Head, Array], Shot]) -> Shot:
    """Stack `shots(model, head, key)` over the split's heads."""
    model, everybody, shots = jax.device_put(ict_model()), heads(split), jax.jit(shots)

    def one(index: int) -> Shot:
        return jax.device_get(shots(model, take(everybody, index), jax.random.key(index)))

    count = len(everybody.identity)
    with ThreadPoolExecutor(2) as pool:
        return stack(tqdm(pool.map(one, range(count)), "Rendering", count, mininterval=20))


@data.cached
def sweep(split: str, run: str) -> Shot:
    """Shots with leading axes (heads, poses). The harder probes have other light and noise."""
    poses = np.radians(np.column_stack([yaws(run), TILT, 0 * TILT])).astype(np.float32)
    harder = ~ENROLLED & (run == "harder")

    def shots(model: HeadModel, head: Head, key: Array) -> Shot:
        def one(view: tuple[Array, Array, Array]) -> Shot:
            pose, hard, own = view
            other = random_scene(jax.random.fold_in(own, 1), variety=hard)
            scene = replace(
                studio(key), lights=other.lights, ambient=other.ambient, gloss=other.gloss
            )
            return shoot(model, head, pose, scene, 0.03 * hard, own)

        return map_images(one, (poses, harder.astype("f4"), jax.random.split(key, len(poses))))

    return each_head(split, shots)
