"""Rendered training portraits: procedural people, and ICT shapes with London textures."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from tqdm import tqdm

from experiments import data
from experiments.training.london_fit import ict_model
from experiments.training.london_heads import blended_head, london_heads
from experiments.training.open_heads import OpenHead, on_another_day
from facepose_jax.core.maths import unit
from facepose_jax.core.placement import Placement
from facepose_jax.core.random import RandomStream
from facepose_jax.core.sampling import to_gray
from facepose_jax.core.trees import concatenate, map_images, take
from facepose_jax.graph.training.portraits import FACE_PIXELS, PIXELS, Portrait, to_bytes
from facepose_jax.synthetic.head import Head, HeadModel
from facepose_jax.synthetic.people import random_head
from facepose_jax.synthetic.raster import blend
from facepose_jax.synthetic.rendering import render
from facepose_jax.synthetic.scene import Scene, random_scene
from facepose_jax.synthetic.texture import unwrap

VIEWS = 5
# London's training people fall into folds by their index, for cross-validation.
FOLDS = 3
_PEOPLE_PER_BLOCK = 100


def random_pose(stream: RandomStream) -> Array:
    """Any yaw to a little past profile; large pitch and roll are rarer than small."""
    pitch = jnp.where(stream.chance(0.5), stream.uniform(-52, 52), stream.normal(15))
    roll = jnp.where(stream.chance(0.35), stream.uniform(-35, 35), stream.normal(7))
    return jnp.radians(jnp.stack([stream.uniform(-100, 100), pitch, roll]))


def _portrait(
    model: HeadModel,
    head: Head,
    key: Array,
    pose: Array | None,
    oversample: int,
    scene_of: Callable[[Array], Scene] = random_scene,
) -> Portrait:
    stream = RandomStream(key)
    pose = random_pose(stream) if pose is None else pose + stream.normal(0.07, 3)
    placement = Placement(pose, jnp.full(2, (PIXELS - 1) / 2), jnp.array(FACE_PIXELS))
    scene = scene_of(stream.key())
    drawn = render(model, head, placement, scene, shape=(PIXELS, PIXELS), oversample=oversample)
    return Portrait(to_bytes(to_gray(drawn.image)), to_bytes(drawn.matte), drawn.landmarks, pose)


def _render_people(
    kind: str, people: int, seed: int, views: Callable[..., Portrait], among: slice = np.s_[:]
) -> Portrait:
    """Join `views(model, head, keys)` over heads of kind "procedural" or "london"."""
    model = jax.device_put(ict_model())
    if kind == "procedural":
        source, make = model, random_head
    else:
        source, make = jax.device_put(take(london_heads("train"), among)), blended_head

    @jax.jit
    def block(model: HeadModel, source: HeadModel | Head, indices: Array) -> Portrait:
        def person(index: Array) -> Portrait:
            keys = jax.random.split(jax.random.fold_in(jax.random.key(seed), index), VIEWS + 1)
            return views(model, make(source, keys[0]), keys[1:])

        return jax.tree.map(lambda x: jax.lax.collapse(x, 0, 2), map_images(person, indices))

    blocks = np.arange(people).reshape(-1, _PEOPLE_PER_BLOCK)
    with ThreadPoolExecutor(2) as pool:
        done = pool.map(lambda indices: jax.device_get(block(model, source, indices)), blocks)
        return concatenate(tqdm(done, f"Rendering {kind}", len(blocks), mininterval=20))


@data.cached
def rendered_portraits(kind: str, people: int) -> Portrait:
    """`VIEWS` portraits of each head, at unrelated poses."""

    def views(model: HeadModel, head: Head, keys: Array) -> Portrait:
        return map_images(lambda key: _portrait(model, head, key, None, 1), keys)

    return _render_people(kind, people, len(kind), views)


def _dramatic_scene(key: Array) -> Scene:
    """A strong expression, and half of the time one hard light from any side."""
    stream = RandomStream(key)
    scene, hard = random_scene(stream.key()), stream.chance(0.5)
    sun = unit(stream.normal(jnp.array([1.2, 0.6, 0.4]), 3) + jnp.array([0, 0.6, 0.45]))
    strongest = jnp.array([1.3, 1.0, 0.8, 1.2])
    return replace(
        scene,
        expression=stream.chance(jnp.array([0.6, 0.65, 0.15, 0.4]), 4)
        * stream.uniform(0.3 * strongest, strongest, 4),
        lights=jnp.where(hard, (0.2 * scene.lights).at[0].set(1.15 * sun), scene.lights),
        ambient=jnp.where(hard, stream.uniform(0.08, 0.3), scene.ambient),
    )


@data.cached
def rendered_extremes(kind: str, people: int) -> Portrait:
    """As `rendered_portraits`, with strong expressions and hard light."""

    def views(model: HeadModel, head: Head, keys: Array) -> Portrait:
        return map_images(lambda key: _portrait(model, head, key, None, 1, _dramatic_scene), keys)

    return _render_people(kind, people, 300 + len(kind), views)


@data.cached
def rendered_pairs(kind: str, people: int) -> Portrait:
    """Two pairs of portraits of each head. A pair's poses are close, but its scenes unrelated."""

    def views(model: HeadModel, head: Head, keys: Array) -> Portrait:
        stream = RandomStream(keys[0])
        poses = jnp.repeat(jnp.stack([random_pose(stream), random_pose(stream)]), 2, axis=0)
        return map_images(lambda both: _portrait(model, head, *both, 2), (keys[1:], poses))

    return _render_people(kind, people, 100 + len(kind), views)


def reposed(heads: OpenHead, views: int) -> Portrait:
    """`views` portraits of each everyday head in turn, most of them near the front."""
    model = jax.device_put(ict_model())

    @jax.jit
    def block(model: HeadModel, heads: OpenHead, indices: Array) -> Portrait:
        rest = blend(model.mean, *unwrap(model))

        def view(index: Array) -> Portrait:
            stream = RandomStream(jax.random.fold_in(jax.random.key(400), index))
            head, expression = on_another_day(heads, rest, index // views, stream.key())
            usual = jnp.radians(stream.normal(jnp.array([22.0, 9, 5]), 3))
            pose = jnp.where(stream.chance(0.6), usual, random_pose(stream))

            def scene_of(key: Array) -> Scene:
                scene = random_scene(key, variety=stream.uniform(0.3, 1))
                changed = expression * stream.uniform(0.4, 1.2) + 0.6 * scene.expression
                return replace(scene, expression=changed, ambient=scene.ambient + 0.1)

            return _portrait(model, head, stream.key(), pose, 1, scene_of)

        return map_images(view, indices)

    count, heads = views * len(heads.shade), jax.device_put(heads)
    blocks = np.resize(np.arange(count), (-(-count // 500), 500))
    with ThreadPoolExecutor(2) as pool:
        done = pool.map(lambda indices: jax.device_get(block(model, heads, indices)), blocks)
        return take(concatenate(tqdm(done, "Re-posing", len(blocks), mininterval=20)), slice(count))


@data.cached
def rendered_mugshots(fold: int, people: int) -> Portrait:
    """A frontal portrait of each head, then one in profile to either side, in unrelated scenes.

    The heads have the textures of one fold's people, or are procedural for fold -1.
    """

    def views(model: HeadModel, head: Head, keys: Array) -> Portrait:
        yaw = jnp.radians(jnp.where(RandomStream(keys[0]).chance(0.5), 84, -84))
        poses = jnp.zeros((2, 3)).at[1, 0].set(yaw)
        return map_images(lambda both: _portrait(model, head, *both, 2), (keys[1:3], poses))

    kind = "procedural" if fold < 0 else "london"
    return _render_people(kind, people, 201 + fold, views, np.s_[fold::FOLDS])
