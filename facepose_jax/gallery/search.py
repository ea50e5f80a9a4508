"""Scoring probes against a gallery, a block at a time so that working memory stays bounded."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from facepose_jax.core.face import Face
from facepose_jax.core.maths import as_float
from facepose_jax.core.shapes import check_shape
from facepose_jax.core.trees import map_blocks, map_images
from facepose_jax.gallery.cosines import matmul_block_size
from facepose_jax.gallery.people import Gallery
from facepose_jax.gallery.sharding import ShardedGallery

State = TypeVar("State")
Compare = Callable[[Any, Face], Array]
_PROBES_PER_BLOCK = 256
_GROUP = 16
# Widened to floats, this many compact models still fit the cache.
_RESCORED_PER_BLOCK = 128


class Matches(NamedTuple):
    """The best people for each probe, best first.

    Attributes:
        person: their indices in the gallery. Places past the last valid person hold -1.
        score: their scores, or -inf in those places.
    """

    person: Int[Array, "*probes k"]
    score: Float[Array, "*probes k"]


class _Scorer(NamedTuple):
    """Stacked models or codes, and how to score a block of them."""

    models: Any
    valid: Array
    compare: Compare
    block_size: Callable[[Any, int], int]


def _exact(gallery: Gallery) -> _Scorer:
    return _Scorer(gallery.models, gallery.valid, gallery.kind.compare, gallery.kind.block_size)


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
    if probes.features.ndim != 2:
        check_shape("a batch of probes' features", probes.features, (None, None, None))
    check_shape("the probes' weights", probes.weights, probes.features.shape[:-1])
    enrolled = gallery.kind.probe_shape(gallery.models)
    if enrolled not in (None, probes.features.shape[-2:]):
        raise ValueError(
            f"the gallery holds (nodes, features) = {enrolled}, "
            f"the probe {probes.features.shape[-2:]}"
        )
    return jax.tree.map(as_float, probes)


def _valid_scores(compare: Compare, models: Any, valid: Array, probe: Face) -> Array:
    scores = compare(models, probe).astype(probe.features.dtype)
    check_shape("the scores from `compare`", scores, valid.shape)
    return jnp.where(valid & ~jnp.isnan(scores), scores, -jnp.inf)


def _fold(
    scorer: _Scorer,
    probes: Face,
    first: State,
    take: Callable[[State, Array, Array | int], State],
) -> State:
    """For each probe, call `take(state, scores, start)` on each block of people in turn."""
    together = min(math.prod(probes.weights.shape[:-1]), _PROBES_PER_BLOCK)
    size = scorer.block_size(scorer.models, together)
    whole, rest = divmod(len(scorer.valid), size)

    def one(probe: Face) -> State:
        def block(start: Array | int, state: State, count: int = size) -> State:
            cut = partial(jax.lax.dynamic_slice_in_dim, start_index=start, slice_size=count)
            models, valid = jax.tree.map(cut, (scorer.models, scorer.valid))
            return take(state, _valid_scores(scorer.compare, models, valid, probe), start)

        state = first
        if whole:
            state = jax.lax.fori_loop(0, whole, lambda i, state: block(i * size, state), state)
        return block(whole * size, state, rest) if rest else state

    if probes.features.ndim == 2:
        return one(probes)
    return map_blocks(one, probes, size=_PROBES_PER_BLOCK)


def score(gallery: Gallery | ShardedGallery, probes: Face) -> Float[Array, "*probes people"]:
    """Score probes against everybody in a gallery.

    Args:
        gallery: the enrolled people.
        probes: one face, or a batch along a first axis.

    Returns:
        A score for each probe and person. Higher is a better match; an empty place scores -inf.

    Examples:
        >>> features = jnp.eye(2).reshape(2, 1, 1, 2)  # one view of one node a person
        >>> views = fp.Face(features, jnp.zeros((2, 1, 2)), jnp.ones((2, 1, 1)))
        >>> people = fp.gallery.enroll(fp.gallery.Templates(), views)
        >>> fp.gallery.score(people, fp.core.take(views, (1, 0))).tolist()
        [0.0, 1.0]
    """
    if isinstance(gallery, ShardedGallery):
        return gallery.on_each(score, probes)[..., : len(gallery)]

    def write(scores: Array, block: Array, start: Array | int) -> Array:
        return jax.lax.dynamic_update_slice(scores, block, (start,))

    probes = _checked(gallery, probes)
    blank = jnp.zeros(len(gallery), probes.features.dtype)
    return _fold(_exact(gallery), probes, blank, write)


def _top_k(scorer: _Scorer, probes: Face, k: int) -> Matches:
    def merge(best: Matches, block: Array, start: Array | int) -> Matches:
        places, scores = _highest(block, k)
        new = Matches(places + jnp.asarray(start, places.dtype), scores)
        return _best_of(jax.tree.map(jnp.append, best, new), k)

    nobody = Matches(jnp.full(k, -1, jnp.int32), jnp.full(k, -jnp.inf, probes.features.dtype))
    return _fold(scorer, probes, nobody, merge)


def _top_k_of_shards(sharded: ShardedGallery, probes: Face, k: int) -> Matches:
    """Only each device's best `k` travel."""

    def local(own: Gallery, probes: Face) -> Matches:
        person, scores = top_k(own, probes, k=k)
        return Matches(jnp.where(person < 0, -1, person + sharded.first_here()), scores)

    return _best_of(sharded.on_each(local, probes), min(k, len(sharded)))


def top_k(gallery: Gallery | ShardedGallery, probes: Face, *, k: int) -> Matches:
    """Find the best people for each probe, in memory that does not grow with the gallery.

    Args:
        gallery: the enrolled people. If their model has a first pass, as `Compact` does, the result
            is the best of a shortlist, and may miss somebody.
        probes: one face, or a batch along a first axis.
        k: how many people to return, at most the gallery's length. It is static under `jit`.

    Returns:
        The people and their scores, best first. Of equal scores, the lower index comes first.

    Examples:
        >>> features = jnp.eye(3).reshape(3, 1, 1, 3)  # one view of one node a person
        >>> views = fp.Face(features, jnp.zeros((3, 1, 2)), jnp.ones((3, 1, 1)))
        >>> people = fp.gallery.enroll(fp.gallery.Templates(), views)
        >>> fp.gallery.top_k(people, fp.core.take(views, (2, 0)), k=2).person.tolist()
        [2, 0]
    """
    if k < 1:
        raise ValueError(f"k must be at least 1, got {k}")
    if isinstance(gallery, ShardedGallery):
        return _top_k_of_shards(gallery, probes, k)
    kind, k, probes = gallery.kind, min(k, len(gallery)), _checked(gallery, probes)
    if (first_pass := kind.first_pass(gallery.models)) is None or not k:
        return _top_k(_exact(gallery), probes, k)

    def rescore(both: tuple[Face, Array]) -> Matches:
        probe, people = both[0], jnp.sort(both[1])

        def one(person: Array) -> Array:
            model = jax.tree.map(lambda x: x[jnp.maximum(person, 0)], gallery.models)
            return _valid_scores(kind.compare, model, person >= 0, probe)

        return _best_of(Matches(people, map_blocks(one, people, size=_RESCORED_PER_BLOCK)), k)

    count = min(max(first_pass.shortlist, 4 * k), len(gallery))
    codes = _Scorer(first_pass.codes, gallery.valid, first_pass.estimate, matmul_block_size)
    both = probes, _top_k(codes, probes, count).person
    return rescore(both) if probes.features.ndim == 2 else map_images(rescore, both, together=64)
