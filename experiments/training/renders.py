"""Rendered training portraits: procedural people, and ICT shapes with London textures."""

from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from tqdm import tqdm

from experiments import data
from experiments.training.london_fit import ict_model
from experiments.training.london_heads import blended_head, london_heads
from facepose_jax.core.placement import Placement
from facepose_jax.core.random import Dice
from facepose_jax.core.sampling import to_gray
from facepose_jax.graph.training.portraits import FACE_PIXELS, PIXELS, Portrait, to_bytes
from facepose_jax.synthetic.head import Head, HeadModel
from facepose_jax.synthetic.people import random_head
from facepose_jax.synthetic.render import render
from facepose_jax.synthetic.scene import random_scene

VIEWS = 5


def random_pose(dice: Dice) -> Array:
    """Any yaw to a little past profile; large pitch and roll are rarer than small."""
    pitch = jnp.where(dice.chance(0.5), dice.uniform(-52, 52), dice.normal(15))
    roll = jnp.where(dice.chance(0.35), dice.uniform(-35, 35), dice.normal(7))
    return jnp.radians(jnp.stack([dice.uniform(-100, 100), pitch, roll]))


@jax.jit
def _portrait(model: HeadModel, head: Head, key: Array) -> Portrait:
    dice = Dice(key)
    placement = Placement(random_pose(dice), jnp.full(2, (PIXELS - 1) / 2), jnp.array(FACE_PIXELS))
    drawn = render(model, head, placement, random_scene(dice.key()), shape=(PIXELS, PIXELS))
    image, matte = to_bytes(to_gray(drawn.image)), to_bytes(drawn.matte)
    return Portrait(image, matte, drawn.landmarks, placement.pose)


@data.cached
def rendered_portraits(kind: str, people: int) -> Portrait:
    """`VIEWS` gray portraits of each of `people` heads, of kind "procedural" or "london"."""
    model = jax.device_put(ict_model())
    if kind == "procedural":
        source, make = model, jax.jit(random_head)
    else:
        source, make = jax.device_put(london_heads("train")), jax.jit(blended_head)

    def person(index: int) -> list[Portrait]:
        keys = jax.random.split(jax.random.fold_in(jax.random.key(len(kind)), index), VIEWS + 1)
        head = make(source, keys[0])
        return jax.device_get([_portrait(model, head, key) for key in keys[1:]])

    with ThreadPoolExecutor(2) as pool:
        done = tqdm(pool.map(person, range(people)), f"Rendering {kind}", people, mininterval=20)
        portraits = [portrait for views in done for portrait in views]
    return jax.tree.map(lambda *x: np.stack(x), *portraits)
