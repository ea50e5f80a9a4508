"""Scoring probes against a gallery, a block at a time so that working memory stays bounded."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from facepose_jax.core.face import Face
from facepose_jax.core.maths import as_float
from facepose_jax.core.trees import map_blocks, map_images
from facepose_jax.gallery.compact import Compact
from facepose_jax.gallery.cosines import Model, Templates
from facepose_jax.gallery.kinds import face_shape
from facepose_jax.gallery.people import Gallery
from facepose_jax.gallery.sequences import Hmms, Joint

State = TypeVar("State")
Compare = Callable[[Model, Face], Array]
_PROBES_PER_BLOCK = 256
_PAIRS_AT_ONCE, _VALUES_PER_BLOCK = 2**25, 2**23
# The forward pass keeps a row of states for every pair, which should fit the cache.
_HMMS_PER_BLOCK = 64
# A compact kind's models are widened to floats before they are scored in full.
_COMPACT_PER_BLOCK = 2048


class Matches(NamedTuple):
    """The best people, best first. Places past the last valid person have person -1."""

    person: Int[Array, "*probes k"]
    score: Float[Array, "*probes k"]


def best_of(matches: Matches, k: int) -> Matches:
    """The `k` best along the last axis. Of equal scores, the earlier comes first."""
    scores, order = jax.lax.top_k(matches.score, k)
    return Matches(jnp.take_along_axis(matches.person, order, axis=-1), scores)


def _each_probe(one: Callable[[Face], State], gallery: Gallery, probes: Face) -> State:
    if probes.features.ndim not in (2, 3) or probes.weights.shape != probes.features.shape[:-1]:
        raise ValueError(
            "expected one face or a batch of them, got features of shape "
            f"{probes.features.shape} and weights of {probes.weights.shape}"
        )
    enrolled = face_shape(gallery.kind, gallery.models)
    if enrolled not in (None, probes.features.shape[-2:]):
        raise ValueError(
            f"the gallery holds (nodes, features) = {enrolled}, "
            f"the probe {probes.features.shape[-2:]}"
        )
    if probes.features.ndim == 2:
        return one(probes)
    return map_blocks(one, probes, size=_PROBES_PER_BLOCK)


def _block_size(gallery: Gallery, probes: Face, used: Model) -> int:
    """Everybody at once if the scores are few enough, since a block is a copy of what is `used`."""
    if isinstance(gallery.kind, Hmms | Joint):
        return _HMMS_PER_BLOCK
    each = min(max(math.prod(probes.weights.shape[:-1]), 16), _PROBES_PER_BLOCK)
    each *= used[0].shape[1] if isinstance(gallery.kind, Templates) else 1
    if each * len(gallery) <= _PAIRS_AT_ONCE:
        return max(len(gallery), 1)
    return max(1, _VALUES_PER_BLOCK // max(each, *(math.prod(x.shape[1:]) for x in used)))


def _valid_scores(compare: Compare, models: Model, valid: Array, probe: Face) -> Array:
    scores = compare(models, probe).astype(probe.features.dtype)
    return jnp.where(valid & ~jnp.isnan(scores), scores, -jnp.inf)


def _fold(
    compare: Compare,
    gallery: Gallery,
    size: int,
    probe: Face,
    state: State,
    take: Callable[[State, Array, Array | int], State],
) -> State:
    """Call `take(state, scores, start)` on each block of people in turn."""

    def block(state: State, start: Array | int, count: int) -> State:
        models, valid = jax.tree.map(
            lambda x: jax.lax.dynamic_slice_in_dim(x, start, count), (gallery.models, gallery.valid)
        )
        return take(state, _valid_scores(compare, models, valid, probe), start)

    whole, rest = divmod(len(gallery), size)
    if whole:
        state = jax.lax.fori_loop(0, whole, lambda i, state: block(state, i * size, size), state)
    return block(state, whole * size, rest) if rest else state


def score(gallery: Gallery, probes: Face) -> Float[Array, "*probes people"]:
    """Scores of one face, or a batch, with every person; -inf for those not valid."""

    def one(probe: Face) -> Array:
        blank = jnp.zeros(len(gallery), probe.features.dtype)
        return _fold(gallery.kind.compare, gallery, size, probe, blank, write)

    def write(scores: Array, block: Array, start: Array | int) -> Array:
        return jax.lax.dynamic_update_slice(scores, block, (start,))

    size = (
        _COMPACT_PER_BLOCK
        if isinstance(gallery.kind, Compact)
        else _block_size(gallery, probes, gallery.models)
    )
    return _each_probe(one, gallery, jax.tree.map(as_float, probes))


def _top_k(compare: Compare, gallery: Gallery, probes: Face, k: int) -> Matches:
    def merge(best: Matches, block: Array, start: Array | int) -> Matches:
        scores, places = jax.lax.top_k(block, min(k, len(block)))
        new = Matches(places + jnp.asarray(start, places.dtype), scores)
        return best_of(jax.tree.map(jnp.append, best, new), k)

    size = _block_size(
        gallery, probes, gallery.models[3:] if isinstance(gallery.kind, Compact) else gallery.models
    )
    nobody = Matches(jnp.full(k, -1, jnp.int32), jnp.full(k, -jnp.inf, probes.features.dtype))
    return _each_probe(
        lambda probe: _fold(compare, gallery, size, probe, nobody, merge), gallery, probes
    )


def top_k(gallery: Gallery, probes: Face, *, k: int) -> Matches:
    """The `k` best people for one face or a batch, without holding all the scores.

    `k` is cut to the gallery's length. Of equal scores, the lower index comes first. With a
    `Compact` kind they are the best of a shortlist, and so may miss somebody.
    """
    if k < 1:
        raise ValueError(f"k must be at least 1, got {k}")
    kind, k, probes = gallery.kind, min(k, len(gallery)), jax.tree.map(as_float, probes)
    if not isinstance(kind, Compact) or not k:
        return _top_k(kind.compare, gallery, probes, k)

    def rescore(both: tuple[Face, Array]) -> Matches:
        probe, people = both[0], jnp.sort(both[1])
        models = tuple(x[jnp.maximum(people, 0)] for x in gallery.models)
        return best_of(Matches(people, _valid_scores(kind.compare, models, people >= 0, probe)), k)

    count = min(max(kind.shortlist, 4 * k), len(gallery))
    both = probes, _top_k(kind.estimate, gallery, probes, count).person
    return rescore(both) if probes.features.ndim == 2 else map_images(rescore, both, together=64)
