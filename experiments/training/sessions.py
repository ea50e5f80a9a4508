"""Several augmented photos of each training person, to estimate within-person variation."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from tqdm import tqdm

from experiments import data
from experiments.training.backgrounds import training_backgrounds
from experiments.training.open_heads import open_heads
from experiments.training.photos import london_portraits, pointing_portraits
from experiments.training.renders import VIEWS, rendered_portraits, reposed
from experiments.training.rounds import agrees_with_london, complete_graph
from facepose_jax.core.face import Face
from facepose_jax.core.placement import Placement
from facepose_jax.core.random import RandomStream
from facepose_jax.core.sampling import crop, plain_frame, pyramid
from facepose_jax.core.trees import concatenate, map_images, take
from facepose_jax.features import measure
from facepose_jax.gabor import GaborBank, gabor_bank
from facepose_jax.graph import FaceGraph, Location, Portrait, refine
from facepose_jax.graph.fitting import place_at_pose
from facepose_jax.graph.training import augment, degrade

PIXELS = 144
# Of each everyday person: renders, and augmented copies of the photo itself.
_RENDERS, _COPIES = 9, 6
_BLOCK = 500


class Source(NamedTuple):
    """Portraits, their indices as (people, views) with -1 for padding, and each one's session.

    A person's views from one session are too alike to be a pair.
    """

    portraits: Portrait
    index: np.ndarray
    session: np.ndarray


class Sessions(NamedTuple):
    """Results of `measure` with leading axes (people, views), and each view's capture session."""

    faces: Face
    session: np.ndarray


def describer_bank() -> GaborBank:
    return gabor_bank(sigma=0.8 * np.pi)


def augment_and_locate(
    graph: FaceGraph, one: Portrait, background: Array, key: Array
) -> tuple[Array, Location]:
    """A portrait with a new background, light and size, and the graph's location in it."""
    stream = RandomStream(key)
    truth = place_at_pose(graph.shape, one.landmarks, one.pose)
    size = jnp.minimum(stream.uniform(28, 85), 60)
    frame = plain_frame(truth.centre, truth.size / size)
    person, matte = (
        crop(pyramid(x / 255), frame, pixels=PIXELS, span=PIXELS) for x in (one.image, one.matte)
    )
    behind = background / 255
    hard = augment.photograph(stream, augment.compose(stream, person, matte, behind), most_blur=1.0)
    hard = degrade.small_jpeg(stream, hard, size, smallest=28, largest=70)
    image = jnp.where(stream.chance(0.65), hard, person + (1 - matte) * stream.uniform(0.2, 0.9))
    start = Placement(
        one.pose + stream.normal(0.1, 3), PIXELS / 2 + size * stream.normal(0.05, 2), size
    )
    return image, refine(graph, image, start)


def _in_turn(people: int, views: int) -> np.ndarray:
    return np.arange(people * views).reshape(people, views)


def _everyday(graph: FaceGraph) -> Source:
    """Each person's renders twice, and then their photo several times."""
    heads = open_heads(graph)
    renders = _in_turn(len(heads.shade), _RENDERS)
    photos = renders.size + _in_turn(len(renders), 1)
    index = np.hstack([renders, renders, np.tile(photos, _COPIES)])
    return Source(concatenate([reposed(heads, _RENDERS), heads.photo]), index, index)


def _rendered(kind: str, heads: int, used: int, _: FaceGraph) -> Source:
    return Source(rendered_portraits(kind, heads), *[_in_turn(used, VIEWS)] * 2)


def _london(graph: FaceGraph) -> Source:
    # A person has 20 portraits: five neutral views, then five smiling, each with and without matte.
    trusted = agrees_with_london(graph).reshape(-1, 20)
    index = np.tile(np.where(trusted, _in_turn(*trusted.shape), -1), 3)
    return Source(london_portraits(), index, index // 10)


def _pointing(graph: FaceGraph) -> Source:
    portraits, photos = pointing_portraits(graph)
    person, series = (
        np.array(x) for x in zip(*((p.person, p.series) for p in photos), strict=True)
    )
    own = [np.flatnonzero(person == name) for name in np.unique(person)]
    index = np.array([np.resize(views, max(map(len, own))) for views in own])
    return Source(portraits, index, series[index])


SOURCES: dict[str, Callable[[FaceGraph], Source]] = {
    "everyday": _everyday,
    "rendered london": partial(_rendered, "london", 3000, 1200),
    "rendered procedural": partial(_rendered, "procedural", 2400, 600),
    "london": _london,
    "pointing": _pointing,
}


@jax.jit
def _measure_augmented(graph: FaceGraph, bank: GaborBank, *each: Any) -> Face:
    return map_images(lambda one: measure(bank, *augment_and_locate(graph, *one)), each)


@data.cached
def sessions(source: str) -> Sessions:
    """One of `SOURCES`, as the graph locates its people in augmented portraits."""
    graph, seed = jax.device_put(complete_graph()), list(SOURCES).index(source)
    portraits, index, session = SOURCES[source](graph)
    backgrounds = training_backgrounds(300)[:, :PIXELS, :PIXELS]
    blocks = np.resize(index, (-(-index.size // _BLOCK), _BLOCK))

    def measured(number: int, block: np.ndarray) -> Face:
        keys = jax.random.split(jax.random.fold_in(jax.random.key(seed), number), _BLOCK)
        behind = np.random.default_rng([seed, number]).choice(backgrounds, _BLOCK)
        faces = _measure_augmented(graph, describer_bank(), take(portraits, block), behind, keys)
        return replace(faces, features=np.float16(faces.features))

    with ThreadPoolExecutor(2) as pool:
        done = tqdm(pool.map(measured, count(), blocks), source, len(blocks), mininterval=20)
        faces = take(concatenate(done), _in_turn(*index.shape))
    return Sessions(replace(faces, weights=faces.weights * (index >= 0)[..., None]), session)
