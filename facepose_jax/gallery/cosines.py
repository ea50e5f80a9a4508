"""Cosine similarity between a probe and many people, as matrix products.

It is taken over the whole face, with each node counted by the probe's weight for it.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.face import Face, without_padding
from facepose_jax.core.maths import EXACT, safe_divide, safe_sqrt
from facepose_jax.gallery.person_model import VALUES_PER_BLOCK, values_per_person

_PAIRS_AT_ONCE = 2**25


def weighted_unit(probe: Face) -> Float[Array, "nodes features"]:
    """The probe's features times their weights, over their weighted length."""
    features = without_padding(probe).features
    weighted = probe.weights[:, None] * features
    return safe_divide(weighted, safe_sqrt(jnp.sum(weighted * features)))


def dot(stacked: Array, single: Array) -> Array:
    """Contract `single` with the last axes of `stacked`. Under `vmap` this is one matmul."""
    batch = stacked.shape[: stacked.ndim - single.ndim]
    products = jnp.matmul(stacked.reshape(*batch, single.size), single.ravel(), precision=EXACT)
    # Otherwise XLA swaps the operands and repacks the large one, which pays only for short rows.
    return jax.lax.optimization_barrier(products) if single.size > 2048 else products


def cosine(product: Array, squared_length: Array) -> Array:
    """The cosine from a vector's product with a unit vector, and its own squared length."""
    return safe_divide(product, safe_sqrt(squared_length))


def matmul_block_size(models: Any, probes: int, *, templates: int = 1) -> int:
    """`block_size` for a matmul. A block is a copy, so it is everybody if their scores fit."""
    people, scores = len(jax.tree.leaves(models)[0]), max(probes, 16) * templates
    if scores * people <= _PAIRS_AT_ONCE:
        return max(people, 1)
    return max(1, VALUES_PER_BLOCK // max(scores, values_per_person(models)))
