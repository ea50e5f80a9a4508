"""Rendered people for the search, and any number more with their features crossed."""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import facepose_jax as fp
from experiments import data
from experiments.training.london_fit import ict_model
from experiments.training.london_heads import blended_head, london_heads
from experiments.training.renders import random_pose
from facepose_jax import gallery
from facepose_jax.core.random import RandomStream
from facepose_jax.core.sampling import to_gray
from facepose_jax.core.trees import concatenate, map_images, take
from facepose_jax.graph.shape import lay_graph
from facepose_jax.synthetic import Head, HeadModel, random_head, random_scene, render

PEOPLE, STRANGERS = 4000, 200
_PIXELS, _BLOCK, _PARENTS, _BATCH = 104, 100, 4, 2000
# The settings with which a million people fit in 12 GB.
SMALL = {"bits": 8, "dimensions": 256, "shortlist": 256}
put = jax.jit(gallery.put, donate_argnums=0)


def _faces(recognizer: fp.Recognizer, model: HeadModel, head: Head, key: Array) -> fp.Face:
    """Three views to enrol, at yaw 0° and ±45°, and a probe at any pose in harsh light."""
    stream = RandomStream(key)
    poses = stream.normal(0.07, 3, 3).at[:, 0].add(jnp.radians(jnp.array([-45, 0, 45])))

    def one(view: tuple[Array, Array, Array]) -> fp.Face:
        pose, variety, key = view
        placement = fp.Placement(pose, jnp.full(2, (_PIXELS - 1) / 2), jnp.array(56.0))
        scene = random_scene(key, variety=variety)
        drawn = render(model, head, placement, scene, shape=(_PIXELS, _PIXELS), oversample=1)
        extent, shape = jnp.full(2, float(_PIXELS)), recognizer.graph.shape
        location = lay_graph(shape, placement, drawn.landmarks, jnp.ones(()), extent)
        return recognizer.describer(to_gray(drawn.over(0 * drawn.image + 0.6)), location)

    poses, varieties = jnp.vstack([poses, random_pose(stream)]), jnp.array([0.4, 0.4, 0.4, 1])
    return map_images(one, (poses, varieties, jax.random.split(stream.key(), 4)))


@jax.jit
def _block(recognizer: fp.Recognizer, model: HeadModel, source: Head | None, key: Array) -> fp.Face:
    def person(keys: Array) -> fp.Face:
        head = random_head(model, keys[0]) if source is None else blended_head(source, keys[0])
        return _faces(recognizer, model, head, keys[1])

    return map_images(person, jax.random.split(key, (_BLOCK, 2)))


@data.cached
def rendered_people() -> fp.Face:
    """As (people, 4). Half are procedural, and half blends of London's training people."""
    sources, parts = (
        (None, jax.device_put(london_heads("train"))),
        (fp.default_recognizer(), jax.device_put(ict_model())),
    )
    blocks = range((PEOPLE + STRANGERS) // _BLOCK)
    return concatenate(_block(*parts, sources[i % 2], jax.random.key(5000 + i)) for i in blocks)


def is_procedural(people: np.ndarray) -> np.ndarray:
    return people // _BLOCK % 2 == 0


def crowd(rendered: fp.Face, start: int, count: int) -> fp.Face:
    """The views to enrol of people from `start` on.

    The rendered ones come first. Each later one has each node from one of four of those.
    """
    rng, people = np.random.default_rng(start), np.arange(start, start + count)
    nodes = rendered.weights.shape[-1]
    parents = np.where(
        people[:, None] < PEOPLE, people[:, None], rng.integers(PEOPLE, size=(count, _PARENTS))
    )
    giver = np.take_along_axis(parents, rng.integers(_PARENTS, size=(count, nodes)), axis=1)
    index = giver[:, None], np.arange(3)[:, None], np.arange(nodes)
    return fp.Face(
        rendered.features[index], rendered.angles[parents[:, 0], :3], rendered.weights[index]
    )


def probes(rendered: fp.Face) -> tuple[fp.Face, np.ndarray]:
    """Those of 1,080 enrolled people and 200 strangers, and which are the strangers'."""
    people = np.r_[:1080, PEOPLE : PEOPLE + STRANGERS]
    return take(rendered, (people, 3)), people >= PEOPLE


def batches(rendered: fp.Face, people: int) -> Iterator[tuple[np.ndarray, fp.Face]]:
    for start in range(0, people, _BATCH):
        yield np.arange(start, start + _BATCH), crowd(rendered, start, _BATCH)


def compact_kind(rendered: fp.Face, **options: int) -> gallery.Compact:
    """Fitted to 3,000 of the people, and to the poses of probes that are not used again."""
    views, others = crowd(rendered, 0, 3000), take(rendered, np.s_[3000:3500, 3])
    kind = fp.default_recognizer().kind("linear")
    return gallery.fit_compact(kind, views, others, jax.random.key(0), **options)


def enrolled(kind: gallery.PersonModel, rendered: fp.Face, people: int) -> fp.gallery.Gallery:
    first = jax.jit(gallery.enroll)(jax.tree.map(jnp.copy, kind), crowd(rendered, 0, 1))
    everybody = jax.jit(gallery.reserve, static_argnums=1)(first, people)
    for places, views in batches(rendered, people):
        everybody = jax.block_until_ready(put(everybody, places, views))
    return everybody
