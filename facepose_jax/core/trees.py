"""Batches of pytrees: gathering them on the host, and mapping over them on the device."""

from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

Tree = TypeVar("Tree")


def _unless_traced(*values: Any) -> ModuleType:
    return jnp if any(isinstance(x, jax.core.Tracer) for x in values) else np


def stack(trees: Iterable[Tree]) -> Tree:
    """Gather single examples as one batch.

    Args:
        trees: pytrees of the same structure and shapes, such as faces or locations.

    Returns:
        One such tree with a new first axis, of NumPy arrays unless the examples are being traced.
    """
    return jax.tree.map(lambda *leaves: _unless_traced(*leaves).stack(leaves), *trees)


def concatenate(batches: Iterable[Tree]) -> Tree:
    """Several batches as one of NumPy arrays."""
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *batches)


def take(tree: Tree, index: Any) -> Tree:
    """Index every array of a pytree in the same way.

    Args:
        tree: any pytree of arrays, such as a batch of faces.
        index: anything that NumPy takes between brackets; `np.s_` writes slices.

    Returns:
        The same tree of `leaf[index]`. JAX arrays stay on their device, and NumPy arrays on the
        host unless the index is being traced.

    Examples:
        >>> faces = fp.Face(jnp.ones((5, 6, 8)), jnp.zeros((5, 2)), jnp.ones((5, 6)))
        >>> fp.core.take(faces, np.s_[:2, None]).features.shape
        (2, 1, 6, 8)
    """
    module = _unless_traced(*jax.tree.leaves(index))
    index = np.asarray(index) if isinstance(index, list) and index else index
    return jax.tree.map(
        lambda leaf: (leaf if isinstance(leaf, jax.Array) else module.asarray(leaf))[index], tree
    )


def on_host(tree: Tree) -> Tree:
    """The same tree of NumPy arrays, which are quicker to index one by one."""
    return jax.tree.map(np.asarray, tree)


def namespace(tree: Any) -> ModuleType:
    """NumPy for a tree on the host, which spares a compilation for each new shape; else JAX's."""
    return jnp if any(isinstance(x, jax.Array) for x in jax.tree.leaves(tree)) else np


def map_blocks(function: Callable[[Any], Tree], batch: Any, *, size: int) -> Tree:
    """`vmap`, at most `size` at a time.

    The last block overlaps the one before. `lax.map` would copy the batch to split off a remainder.
    """
    mapped, count = jax.vmap(function), len(jax.tree.leaves(batch)[0])
    if count <= size:
        return mapped(batch)
    blocks = -(-count // size)
    size = -(-count // blocks)

    def step(index: jax.Array, results: Tree) -> Tree:
        start = jnp.minimum(index * size, count - size)
        done = mapped(jax.tree.map(lambda x: jax.lax.dynamic_slice_in_dim(x, start, size), batch))
        return jax.tree.map(
            lambda x, y: jax.lax.dynamic_update_slice_in_dim(x, y, start, 0), results, done
        )

    blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(mapped, batch))
    return jax.lax.fori_loop(0, blocks, step, blank)


def map_images(function: Callable[[Any], Tree], batch: Any, *, together: int = 512) -> Tree:
    """`lax.map` for work on images: singly on a CPU, to stay in its cache, else `together`."""
    return jax.lax.map(
        function, batch, batch_size=None if jax.default_backend() == "cpu" else together
    )
