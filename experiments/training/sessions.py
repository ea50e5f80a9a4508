"""Several augmented photos of each training person, to estimate within-person variation."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from experiments import data
from experiments.training.backgrounds import training_backgrounds
from experiments.training.photos import london_portraits
from experiments.training.renders import VIEWS, rendered_pairs, rendered_portraits
from experiments.training.rounds import final_graph, self_labelled, trusted_london
from facepose_jax.core.face import Face
from facepose_jax.core.placement import Placement
from facepose_jax.core.random import RandomStream
from facepose_jax.core.sampling import crop, plain_frame, pyramid
from facepose_jax.core.trees import concatenate, map_images, take
from facepose_jax.features import measure
from facepose_jax.gabor import GaborBank, gabor_bank
from facepose_jax.graph import FaceGraph, Location, Portrait, refine
from facepose_jax.graph.fitting import place_at_pose
from facepose_jax.graph.training import augment

PIXELS = 144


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
    image = jnp.where(stream.chance(0.6), hard, person + (1 - matte) * stream.uniform(0.2, 0.9))
    start = Placement(
        one.pose + stream.normal(0.1, 3), PIXELS / 2 + size * stream.normal(0.05, 2), size
    )
    return image, refine(graph, image, start)


def _sources() -> dict[str, tuple[Portrait, np.ndarray, np.ndarray]]:
    """For each source: portraits, their indices as (people, views), and each one's session.

    Padding has the index -1. A person's views from one session are too alike to be a pair.
    """
    sources = {}
    for kind, singles, used, paired in ("london", 3000, 2400, 700), ("procedural", 2400, 800, 500):
        first, second = rendered_portraits(kind, singles), rendered_pairs(kind, paired)
        portraits = concatenate([take(first, slice(VIEWS * used)), second])
        pairs = VIEWS * used + np.arange(4 * paired).reshape(-1, 4)
        index = np.vstack(
            [
                np.arange(VIEWS * used).reshape(-1, VIEWS),
                np.pad(pairs, [(0, 0), (0, VIEWS - 4)], constant_values=-1),
            ]
        )
        sources[f"rendered {kind}"] = portraits, index, index

    # A person has 20 portraits: five neutral views, then five smiling, each with and without matte.
    trusted = trusted_london().reshape(-1, 20)
    index = np.tile(np.where(trusted, np.arange(trusted.size).reshape(-1, 20), -1), 3)
    sources["london"] = london_portraits(), index, index // 10

    portraits, photos = self_labelled()
    person, series = (
        np.array(x) for x in zip(*((p.person, p.series) for p in photos), strict=True)
    )
    own = [np.flatnonzero(person == name) for name in np.unique(person)]
    index = np.array([np.resize(views, max(map(len, own))) for views in own])
    sources["pointing"] = portraits, index, series[index]
    return sources


@jax.jit
def _measure_augmented(graph: FaceGraph, bank: GaborBank, *each: Any) -> Face:
    return map_images(lambda one: measure(bank, *augment_and_locate(graph, *one)), each)


@data.cached
def sessions() -> dict[str, Sessions]:
    """Each source's people, as the graph locates them in augmented portraits."""
    graph, backgrounds = jax.device_put(final_graph()), training_backgrounds(4500)

    def measure_source(seed: int, source: tuple[Portrait, np.ndarray, np.ndarray]) -> Sessions:
        (portraits, index, session), rng = source, np.random.default_rng(seed)
        keys = jax.random.split(jax.random.key(seed), index.size)
        behind = rng.choice(backgrounds[:, :PIXELS, :PIXELS], index.size)
        faces = _measure_augmented(
            graph, describer_bank(), take(portraits, index.ravel()), behind, keys
        )
        faces = take(faces, np.arange(index.size).reshape(index.shape))
        return Sessions(replace(faces, weights=faces.weights * (index >= 0)[..., None]), session)

    sources = _sources()
    with ThreadPoolExecutor(2) as pool:
        return dict(zip(sources, pool.map(measure_source, count(), sources.values()), strict=True))
