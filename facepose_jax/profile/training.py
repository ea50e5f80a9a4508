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
    """The network after each `every` steps on `loss(network, *examples)`, without end.

    Args:
        loss: such as `squared_error` or `identification_loss`.
        network: where to start.
        examples: arrays with one example a row.
        optimiser: any of optax's; RPROP by default, as in the paper.
        every: steps between checkpoints.
        batch: the size of random batches and their key. By default each step takes all examples,
            which RPROP needs.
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
            pull = jax.grad(loss)(both[0], *chosen)
            updates, state = optimiser.update(pull, both[1], both[0])
            # Weight decay must not wear away the parts that the loss holds fixed.
            updates = jax.tree.map(lambda g, u: jnp.where(g.any(), u, 0), pull, updates)
            return optax.apply_updates(both[0], updates), state

        return jax.lax.fori_loop(0, every, step, (network, state))

    state, examples = optimiser.init(network), jax.device_put(examples)
    for done in count(0, every):
        network, state = advance(network, state, examples, done)
        yield network
