"""Pairs of photos of one person, located automatically, that show how a person's features vary."""

from operator import itemgetter
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from experiments.training.backgrounds import training_backgrounds
from experiments.training.photos import london_portraits
from experiments.training.renders import rendered_pairs
from experiments.training.rounds import self_labelled, trusted_london
from facepose_jax.core.face import Face
from facepose_jax.core.placement import Placement
from facepose_jax.core.random import Dice
from facepose_jax.core.sampling import crop, plain_frame, pyramid
from facepose_jax.core.trees import concatenate
from facepose_jax.features import measure
from facepose_jax.gabor import GaborBank
from facepose_jax.graph import FaceGraph, Location, Portrait, refine
from facepose_jax.graph.fitting import place_at_pose
from facepose_jax.graph.training import augment

PIXELS = 144


def retake(graph: FaceGraph, one: Portrait, wall: Array, key: Array) -> tuple[Array, Location]:
    """A portrait in another room, as a rule under other light, and often smaller."""
    dice = Dice(key)
    truth = place_at_pose(graph.shape, one.landmarks, one.pose)
    size = jnp.minimum(dice.uniform(28, 85), 60)
    frame = plain_frame(truth.centre, truth.size / size)
    person, matte = (
        crop(pyramid(x / 255), frame, pixels=PIXELS, span=PIXELS) for x in (one.image, one.matte)
    )
    behind = wall[:PIXELS, :PIXELS] / 255
    hard = augment.photograph(dice, augment.compose(dice, person, matte, behind), most_blur=1.0)
    image = jnp.where(dice.chance(0.6), hard, person + (1 - matte) * dice.uniform(0.2, 0.9))
    start = Placement(
        one.pose + dice.normal(0.1, 3), PIXELS / 2 + size * dice.normal(0.05, 2), size
    )
    return image, refine(graph, image, start)


def pair_sources() -> dict[str, tuple[Portrait, np.ndarray]]:
    """For each source: its portraits, and the indices of pairs of them."""
    rng, sources = np.random.default_rng(0), {}
    for kind, people in (("london", 700), ("procedural", 500)):
        pairs = np.arange(4 * people).reshape(-1, 2)
        sources[f"rendered {kind}"] = rendered_pairs(kind, people), pairs

    # A person has 20 portraits: five neutral views, then five smiling, each with and without wall.
    neutral = np.tile(np.flatnonzero(np.arange(len(london_portraits().pose)) % 20 < 10), 3)
    neutral = neutral[trusted_london()[neutral] & trusted_london()[neutral + 10]]
    sources["london"] = london_portraits(), np.stack([neutral, neutral + 10], 1)

    portraits, photos = self_labelled()
    person, series = (
        np.array([getattr(p, field) for p in photos]) for field in ("person", "series")
    )
    gap = np.linalg.norm(portraits.pose[:, None] - portraits.pose[None], axis=-1)
    gap[(person[:, None] != person) | (series[:, None] == series)] = np.inf
    partner = np.argsort(gap)[np.arange(len(gap)), rng.integers(4, size=len(gap))]
    sources["pointing"] = portraits, np.stack([np.arange(len(gap)), partner], 1)
    return sources


@jax.jit
def _measure_retakes(graph: FaceGraph, bank: GaborBank, *each: Any) -> Face:
    return jax.lax.map(lambda one: measure(bank, *retake(graph, *one)), each)


def _mirrored(graph: FaceGraph, portraits: Portrait) -> Portrait:
    landmarks = portraits.landmarks[:, graph.shape.mirror] * (-1, 1) + (
        portraits.image.shape[2] - 1,
        0,
    )
    return Portrait(
        portraits.image[..., ::-1],
        portraits.matte[..., ::-1],
        landmarks,
        portraits.pose * (-1, 1, -1),
    )


def measured_pairs(graph: FaceGraph, bank: GaborBank) -> dict[str, Face]:
    """For each source, its pairs and their mirror images, with leading axes (pairs, 2)."""
    walls, rng, measured = training_backgrounds(4500), np.random.default_rng(0), {}
    for seed, (name, (portraits, pairs)) in enumerate(pair_sources().items()):
        chosen = jax.tree.map(itemgetter(pairs.ravel()), portraits)
        both = concatenate([chosen, _mirrored(graph, chosen)])
        keys = jax.random.split(jax.random.key(seed), len(both.pose))
        faces = _measure_retakes(graph, bank, both, rng.choice(walls, len(keys)), keys)
        measured[name] = jax.tree.map(lambda x: np.asarray(x).reshape(-1, 2, *x.shape[1:]), faces)
    return measured
