"""Gathering pytrees of one structure into a batch, on the host."""

from collections.abc import Iterable
from typing import TypeVar

import jax
import numpy as np

Tree = TypeVar("Tree")


def stack(trees: Iterable[Tree]) -> Tree:
    """Single examples as one batch of NumPy arrays."""
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


def concatenate(batches: Iterable[Tree]) -> Tree:
    """Several batches as one of NumPy arrays."""
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *batches)
