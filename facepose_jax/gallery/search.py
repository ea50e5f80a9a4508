"""Scoring probes against a gallery, a block at a time so that working memory stays bounded."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from facepose_jax.core.face import Face
from facepose_jax.core.maths import as_float
from facepose_jax.gallery.kinds import face_shape
from facepose_jax.gallery.people import Gallery
from facepose_jax.gallery.sequences import Hmms, Joint

State = TypeVar("State")
_PROBES_PER_BLOCK = 256
_VALUES_PER_BLOCK = 2**24
# The forward pass keeps a row of states for every pair, which should fit the cache.
_HMMS_PER_BLOCK = 64


class Matches(NamedTuple):
    """The best people, best first. Places past the last valid person have person -1."""

    person: Int[Array, "*probes k"]
    score: Float[Array, "*probes k"]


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
    return jax.lax.map(one, probes, batch_size=_PROBES_PER_BLOCK)


def _fold(
    gallery: Gallery, probe: Face, state: State, take: Callable[[State, Array, Array], State]
) -> State:
    """Call `take(state, scores, indices)` on each block of people in turn."""
    if not len(gallery):
        return state
    size = max(1, _VALUES_PER_BLOCK // max(x[0].size for x in gallery.models))
    size = min(
        len(gallery), size, _HMMS_PER_BLOCK if isinstance(gallery.kind, Hmms | Joint) else size
    )

    def block(state: State, start: Array | int, count: int) -> State:
        models, valid = jax.tree.map(
            lambda x: jax.lax.dynamic_slice_in_dim(x, start, count), (gallery.models, gallery.valid)
        )
        scores = gallery.kind.compare(models, probe)
        scores = jnp.where(valid & ~jnp.isnan(scores), scores, -jnp.inf)
        return take(state, scores, (start + jnp.arange(count)).astype(jnp.int32))

    whole, rest = divmod(len(gallery), size)
    state = jax.lax.fori_loop(0, whole, lambda i, state: block(state, i * size, size), state)
    return block(state, whole * size, rest) if rest else state


def score(gallery: Gallery, probes: Face) -> Float[Array, "*probes people"]:
    """Scores of one face, or a batch, with every person; -inf for those not valid."""

    def write(scores: Array, block: Array, indices: Array) -> Array:
        return jax.lax.dynamic_update_slice(scores, block.astype(scores.dtype), (indices[0],))

    probes = jax.tree.map(as_float, probes)
    blank = jnp.zeros(len(gallery), probes.features.dtype)
    return _each_probe(lambda probe: _fold(gallery, probe, blank, write), gallery, probes)


def top_k(gallery: Gallery, probes: Face, *, k: int) -> Matches:
    """The `k` best people for one face or a batch, without holding all the scores.

    `k` is cut to the gallery's length. Of equal scores, the lower index comes first.
    """
    if k < 1:
        raise ValueError(f"k must be at least 1, got {k}")
    k, probes = min(k, len(gallery)), jax.tree.map(as_float, probes)

    def merge(best: Matches, block: Array, indices: Array) -> Matches:
        scores, order = jax.lax.top_k(
            jnp.concatenate([best.score, block.astype(best.score.dtype)]), k
        )
        return Matches(jnp.concatenate([best.person, indices])[order], scores)

    nobody = Matches(jnp.full(k, -1, jnp.int32), jnp.full(k, -jnp.inf, probes.features.dtype))
    return _each_probe(lambda probe: _fold(gallery, probe, nobody, merge), gallery, probes)
