"""Gradient descent that yields its checkpoints, for choosing among them on held-out people."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, PRNGKeyArray

from facepose_jax.profile.rprop import rprop

Network = TypeVar("Network")


def checkpoints(
    loss: Callable[..., Array],
    network: Network,
    *examples: Array,
    optimiser: optax.GradientTransformation | None = None,
    every: int = 5,
    batch: tuple[int, PRNGKeyArray] | None = None,
) -> Iterator[Network]:
    """Train a network by gradient descent, and yield checkpoints for early stopping.

    Args:
        loss: called as `loss(network, *examples)`, such as `squared_error` or
            `identification_loss`.
        network: the initial network, or any pytree of float arrays.
        *examples: arrays with one example per row.
        optimiser: any of optax's; RPROP by default, as in the paper.
        every: the number of steps between checkpoints.
        batch: the size of random minibatches, and their key. By default each step takes all
            examples, which RPROP needs.

    Yields:
        The network after every `every` steps, without end.

    Examples:
        >>> def loss(slope, x, y):
        ...     return jnp.mean((slope * x - y) ** 2)
        >>> x = jnp.arange(4.0)
        >>> round(float(next(fp.profile.checkpoints(loss, jnp.zeros(()), x, 2 * x, every=60))), 2)
        2.0
    """
    optimiser = optimiser or rprop()

    @jax.jit
    def advance(network: Network, state: Any, examples: tuple[Array, ...], done: int) -> Any:
        def step(index: Array, both: tuple[Network, Any]) -> tuple[Network, Any]:
            chosen = examples
            if batch is not None:
                key = jax.random.fold_in(batch[1], done + index)
                rows = jax.random.permutation(key, len(examples[0]))[: batch[0]]
                chosen = tuple(x[rows] for x in examples)
            gradients = jax.grad(loss)(both[0], *chosen)
            updates, state = optimiser.update(gradients, both[1], both[0])
            # Arrays with an all-zero gradient are frozen, so weight decay must not change them.
            updates = jax.tree.map(lambda g, u: jnp.where(g.any(), u, 0), gradients, updates)
            return optax.apply_updates(both[0], updates), state

        return jax.lax.fori_loop(0, every, step, (network, state))

    state, examples = optimiser.init(network), jax.device_put(examples)
    for done in count(0, every):
        network, state = advance(network, state, examples, done)
        yield network
