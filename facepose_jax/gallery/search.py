"""Scoring probes against a gallery, a block at a time so that working memory stays bounded."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from facepose_jax.core.face import Face
from facepose_jax.core.maths import as_float
from facepose_jax.core.trees import map_blocks, map_images
from facepose_jax.gallery.compact import Compact
from facepose_jax.gallery.cosines import Model
from facepose_jax.gallery.kinds import people_per_block, probe_shape
from facepose_jax.gallery.people import Gallery
from facepose_jax.gallery.sharding import ShardedGallery

State = TypeVar("State")
Compare = Callable[[Model, Face], Array]
_PROBES_PER_BLOCK = 256
_GROUP = 16
# Widened to floats, this many compact models still fit the cache.
_RESCORED_PER_BLOCK = 128


class Matches(NamedTuple):
    """The best people, best first. Places past the last valid person have person -1."""

    person: Int[Array, "*probes k"]
    score: Float[Array, "*probes k"]


def _best_of(matches: Matches, k: int) -> Matches:
    """The `k` best along the last axis. Of equal scores, the earlier comes first."""
    scores, order = jax.lax.top_k(matches.score, k)
    return Matches(jnp.take_along_axis(matches.person, order, axis=-1), scores)


def _highest(scores: Float[Array, " people"], k: int) -> Matches:
    """`lax.top_k`. For a long list it first finds the groups that hold them, which is quicker."""
    if k < 4 * _GROUP or len(scores) < 4 * _GROUP * k:
        return Matches(*jax.lax.top_k(scores, min(k, len(scores)))[::-1])
    whole = len(scores) - len(scores) % _GROUP
    _, groups = jax.lax.top_k(scores[:whole].reshape(-1, _GROUP).max(axis=1), k)
    members = _GROUP * jnp.sort(groups)[:, None] + jnp.arange(_GROUP, dtype=groups.dtype)[None]
    people = jnp.append(members, jnp.arange(whole, len(scores), dtype=groups.dtype))
    return _best_of(Matches(people, scores[people]), k)


def _checked(gallery: Gallery, probes: Face) -> Face:
    if probes.features.ndim not in (2, 3) or probes.weights.shape != probes.features.shape[:-1]:
        raise ValueError(
            "expected one face or a batch of them, got features of shape "
            f"{probes.features.shape} and weights of {probes.weights.shape}"
        )
    enrolled = probe_shape(gallery.kind, gallery.models)
    if enrolled not in (None, probes.features.shape[-2:]):
        raise ValueError(
            f"the gallery holds (nodes, features) = {enrolled}, "
            f"the probe {probes.features.shape[-2:]}"
        )
    return jax.tree.map(as_float, probes)


def _valid_scores(compare: Compare, models: Model, valid: Array, probe: Face) -> Array:
    scores = compare(models, probe).astype(probe.features.dtype)
    return jnp.where(valid & ~jnp.isnan(scores), scores, -jnp.inf)


def _fold(
    compare: Compare,
    gallery: Gallery,
    probes: Face,
    first: State,
    take: Callable[[State, Array, Array | int], State],
) -> State:
    """For each probe, call `take(state, scores, start)` on each block of people in turn."""
    together = min(math.prod(probes.weights.shape[:-1]), _PROBES_PER_BLOCK)
    size = people_per_block(gallery.kind, gallery.models, together)
    whole, rest = divmod(len(gallery), size)

    def one(probe: Face) -> State:
        def block(start: Array | int, state: State, count: int = size) -> State:
            cut = partial(jax.lax.dynamic_slice_in_dim, start_index=start, slice_size=count)
            models, valid = jax.tree.map(cut, (gallery.models, gallery.valid))
            return take(state, _valid_scores(compare, models, valid, probe), start)

        state = first
        if whole:
            state = jax.lax.fori_loop(0, whole, lambda i, state: block(i * size, state), state)
        return block(whole * size, state, rest) if rest else state

    if probes.features.ndim == 2:
        return one(probes)
    return map_blocks(one, probes, size=_PROBES_PER_BLOCK)


def score(gallery: Gallery | ShardedGallery, probes: Face) -> Float[Array, "*probes people"]:
    """Scores of one face, or a batch, with every person; -inf for those not valid."""
    if isinstance(gallery, ShardedGallery):
        return gallery.on_each(score, probes)[..., : len(gallery)]

    def write(scores: Array, block: Array, start: Array | int) -> Array:
        return jax.lax.dynamic_update_slice(scores, block, (start,))

    probes = _checked(gallery, probes)
    blank = jnp.zeros(len(gallery), probes.features.dtype)
    return _fold(gallery.kind.compare, gallery, probes, blank, write)


def _top_k(compare: Compare, gallery: Gallery, probes: Face, k: int) -> Matches:
    def merge(best: Matches, block: Array, start: Array | int) -> Matches:
        places, scores = _highest(block, k)
        new = Matches(places + jnp.asarray(start, places.dtype), scores)
        return _best_of(jax.tree.map(jnp.append, best, new), k)

    nobody = Matches(jnp.full(k, -1, jnp.int32), jnp.full(k, -jnp.inf, probes.features.dtype))
    return _fold(compare, gallery, probes, nobody, merge)


def _top_k_of_shards(sharded: ShardedGallery, probes: Face, k: int) -> Matches:
    """Only each device's best `k` travel."""

    def local(own: Gallery, probes: Face) -> Matches:
        person, scores = top_k(own, probes, k=k)
        return Matches(jnp.where(person < 0, -1, person + sharded.first_here()), scores)

    return _best_of(sharded.on_each(local, probes), min(k, len(sharded)))


def top_k(gallery: Gallery | ShardedGallery, probes: Face, *, k: int) -> Matches:
    """The `k` best people for one face or a batch, without holding all the scores.

    `k` is cut to the gallery's length. Of equal scores, the lower index comes first. With a
    `Compact` kind they are the best of a shortlist, and so may miss somebody.
    """
    if k < 1:
        raise ValueError(f"k must be at least 1, got {k}")
    if isinstance(gallery, ShardedGallery):
        return _top_k_of_shards(gallery, probes, k)
    kind, k, probes = gallery.kind, min(k, len(gallery)), _checked(gallery, probes)
    if not isinstance(kind, Compact) or not k:
        return _top_k(kind.compare, gallery, probes, k)

    def rescore(both: tuple[Face, Array]) -> Matches:
        probe, people = both[0], jnp.sort(both[1])

        def one(person: Array) -> Array:
            model = tuple(x[jnp.maximum(person, 0)] for x in gallery.models)
            return _valid_scores(kind.compare, model, person >= 0, probe)

        return _best_of(Matches(people, map_blocks(one, people, size=_RESCORED_PER_BLOCK)), k)

    count = min(max(kind.shortlist, 4 * k), len(gallery))
    codes = Gallery(kind, kind.codes(gallery.models), gallery.valid)
    both = probes, _top_k(kind.estimate, codes, probes, count).person
    return rescore(both) if probes.features.ndim == 2 else map_images(rescore, both, together=64)
