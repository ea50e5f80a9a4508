"""The kinds of person model. Each fits one person, and compares a probe with many."""

import math

import jax.numpy as jnp

from facepose_jax.gallery.compact import Compact
from facepose_jax.gallery.cosines import Adapted, Implicit, Model, Templates
from facepose_jax.gallery.fused import Fused
from facepose_jax.gallery.sequences import Hmms, Joint

Kind = Implicit | Adapted | Templates | Fused | Compact | Hmms | Joint
_PAIRS_AT_ONCE, _VALUES_PER_BLOCK = 2**25, 2**23
# The forward pass keeps a row of states for every pair, which should fit the cache.
_HMMS_PER_BLOCK = 64
# A compact kind's integers are widened to floats before they are scored.
_WIDENED_PER_BLOCK = 2048


def probe_shape(kind: Kind, models: Model) -> tuple[int, int] | None:
    """The (nodes, features) that probes of stacked `models` must have. HMMs take any length."""
    if isinstance(kind, Hmms | Joint):
        return None
    nodes = models[0].shape[2 if isinstance(kind, Templates) else 1]
    further = models[-1].shape[1] if isinstance(kind, Fused) else 0
    return nodes + further, models[0].shape[3]


def fewest_nodes(kind: Kind) -> int:
    """How many nodes with weight a view needs. An HMM's frames must pass through all its states."""
    return len(kind.common.moves[0]) if isinstance(kind, Hmms) else 1


def people_per_block(kind: Kind, models: Model, probes: int) -> int:
    """How many to compare at a time. A block is a copy, so it is everybody if that can be."""
    if isinstance(kind, Hmms | Joint):
        return _HMMS_PER_BLOCK
    if not jnp.issubdtype(models[0].dtype, jnp.floating):
        return _WIDENED_PER_BLOCK
    scores = max(probes, 16) * (models[0].shape[1] if isinstance(kind, Templates) else 1)
    if scores * len(models[0]) <= _PAIRS_AT_ONCE:
        return max(len(models[0]), 1)
    return max(1, _VALUES_PER_BLOCK // max(scores, *(math.prod(x.shape[1:]) for x in models)))
