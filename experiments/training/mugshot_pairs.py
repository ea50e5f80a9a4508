"""Frontal and profile views of the training people, augmented with other backgrounds and light."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import facepose_jax as fp
from experiments import data
from experiments.training.backgrounds import training_backgrounds
from experiments.training.photos import cut_out
from experiments.training.renders import FOLDS, rendered_mugshots
from experiments.training.sessions import PIXELS, augment_and_locate
from facepose_jax.core.trees import concatenate, map_images, stack, take
from facepose_jax.graph import Portrait
from facepose_jax.graph.fitting import place_at_pose
from facepose_jax.graph.shape import lay_graph
from facepose_jax.profile import Cues, cues
from facepose_jax.profile.crops import facing, mugshot

_FRONTAL, _PROFILE = (2, 7), (0, 4, 5, 9)
_AUGMENTATIONS, _HEADS_PER_FOLD, _PROCEDURAL_HEADS, _BLOCK = 5, 1000, 1000, 200
SOURCES = "London", "London augmented", "rendered London", "procedural"


class View(NamedTuple):
    """A person's right side and then their left, each as if they looked to the right.

    Attributes:
        plain: the mugshots in the portrait's own light, before a white background.
        side: the one that is turned to the camera.
    """

    cues: Cues
    mugshot: Array
    plain: Array
    side: Array


class Pairs(NamedTuple):
    """Views of one side each. `fold` is that of the London person behind it, or -1."""

    frontal: View
    profile: View
    source: np.ndarray
    fold: np.ndarray


def both_sides(shape: fp.graph.FaceShape, image: Array, location: fp.Location) -> Array:
    """The mugshot as it was photographed, and its mirror image."""
    pixels = mugshot(shape, image, location)
    sides = jnp.stack([pixels, pixels[:, ::-1]])
    return jnp.where(facing(location) > 0, sides, sides[::-1])


def _view(recognizer: fp.Recognizer, one: Portrait, image: Array, location: fp.Location) -> View:
    shape, describer = recognizer.graph.shape, recognizer.describer
    measured = fp.features.measure(describer.bank, image, location)
    placement = place_at_pose(shape, one.landmarks, one.pose)
    labelled = lay_graph(shape, placement, one.landmarks, jnp.ones(()), jnp.full(2, 160.0))
    floats = (
        cues(shape, describer, image, location, measured),
        both_sides(shape, image, location),
        both_sides(shape, one.image / 255 + 0.9 * (1 - one.matte / 255), labelled),
    )
    return View(*jax.tree.map(lambda x: x.astype("f2"), floats), (facing(location) < 0).astype(int))


@jax.jit
def _augmented(recognizer: fp.Recognizer, *each: Any) -> View:
    return map_images(
        lambda one: _view(recognizer, one[0], *augment_and_locate(recognizer.graph, *one)), each
    )


def _augmented_views(portraits: Portrait, index: np.ndarray, seed: int) -> View:
    """A view of each portrait in `index`, with its shape as the leading axes."""
    backgrounds, rng = training_backgrounds(300)[:, :PIXELS, :PIXELS], np.random.default_rng(seed)
    blocks = np.resize(index, (-(-index.size // _BLOCK), _BLOCK))
    keys = jax.random.split(jax.random.key(seed), blocks.shape)
    views = concatenate(
        _augmented(
            fp.default_recognizer(), take(portraits, block), rng.choice(backgrounds, _BLOCK), own
        )
        for block, own in zip(blocks, keys, strict=True)
    )
    return take(views, np.arange(index.size).reshape(index.shape))


@data.cached
def london_views() -> tuple[View, View]:
    """As (people, photos, copies): the photos themselves, and their augmented copies."""
    recognizer, people = fp.default_recognizer(), data.people("london", "train")
    paths = [data.london(person)[i] for person in people for i in _FRONTAL + _PROFILE]
    views, portraits, view = [], [], jax.jit(_view)
    for result in fp.examine(paths):
        rgb, at = data.read_rgb(result.photo), result.location
        portraits += cut_out(recognizer.graph.shape, rgb, at.landmarks, at.pose)
        views.append(view(recognizer, portraits[-1], fp.read_image(result.photo), at))
    index = np.arange(len(paths)).reshape(len(people), -1, 1)
    augmented = _augmented_views(stack(portraits), np.tile(2 * index + [0, 1], _AUGMENTATIONS), 0)
    return take(stack(views), index), augmented


@data.cached
def rendered_views(fold: int) -> View:
    """As (heads, 2). Fold -1 has procedural heads."""
    portraits = rendered_mugshots(fold, _PROCEDURAL_HEADS if fold < 0 else _HEADS_PER_FOLD)
    return _augmented_views(portraits, np.arange(len(portraits.pose)).reshape(-1, 2), 2 + fold)


def _paired(frontal: View, profile: View, source: str, fold: np.ndarray | int) -> Pairs:
    shown = np.arange(len(profile.side)), profile.side
    frontal, profile = (View(*take(v[:3], shown), profile.side) for v in (frontal, profile))
    labels = (np.broadcast_to(x, profile.side.shape) for x in (SOURCES.index(source), fold))
    return Pairs(frontal, profile, *labels)


def _london_pairs(views: View, source: str) -> Pairs:
    """Each profile with a copy of either frontal photo."""
    people, _, copies = views.side.shape
    person, front, side, own = np.indices((people, len(_FRONTAL), len(_PROFILE), copies)).reshape(
        4, -1
    )
    other = np.random.default_rng(0).integers(copies, size=len(own))
    frontal, profile = (
        take(views, (person, front, other)),
        take(views, (person, len(_FRONTAL) + side, own)),
    )
    return _paired(frontal, profile, source, person % FOLDS)


def mugshot_pairs() -> Pairs:
    pairs = list(map(_london_pairs, london_views(), SOURCES))
    for fold in range(-1, FOLDS):
        views, source = rendered_views(fold), "procedural" if fold < 0 else "rendered London"
        pairs.append(_paired(take(views, np.s_[:, 0]), take(views, np.s_[:, 1]), source, fold))
    return concatenate(pairs)
