"""Batches of pytrees: gathering them on the host, and mapping over them on the device."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import jax
import numpy as np

Tree = TypeVar("Tree")


def stack(trees: Iterable[Tree]) -> Tree:
    """Single examples as one batch of NumPy arrays."""
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


def concatenate(batches: Iterable[Tree]) -> Tree:
    """Several batches as one of NumPy arrays."""
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *batches)


def take(tree: Tree, index: Any) -> Tree:
    """`leaf[index]` of every leaf, as NumPy arrays."""
    return jax.tree.map(lambda leaf: np.asarray(leaf)[index], tree)


def map_images(function: Callable[[Any], Tree], batch: Any, *, together: int = 512) -> Tree:
    """`lax.map` for work on images: singly on a CPU, to stay in its cache, else `together`."""
    return jax.lax.map(
        function, batch, batch_size=None if jax.default_backend() == "cpu" else together
    )
