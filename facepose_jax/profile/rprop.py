"""RPROP as an optax transformation. `optax.rprop` (0.2.8) applies each step one update late."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

_SHRINK, _GROW, _SMALLEST = 0.5, 1.2, 1e-6


class RpropState(NamedTuple):
    """Each parameter's step size, and the sign of its last gradient, or zero after a flip."""

    steps: Any
    signs: Any


def rprop(initial_step: float = 0.01, *, largest: float = 1.0) -> optax.GradientTransformation:
    """Resilient backpropagation without backtracking (iRPROP-), for whole batches.

    A parameter's step grows while its gradient keeps its sign. When the sign flips the step
    shrinks, and the parameter rests for that update.
    """

    def init(parameters: Any) -> RpropState:
        steps = jax.tree.map(lambda x: jnp.full_like(x, initial_step), parameters)
        return RpropState(steps, jax.tree.map(jnp.zeros_like, parameters))

    def resize(gradient: jax.Array, last: jax.Array, step: jax.Array) -> jax.Array:
        agreement = jnp.sign(gradient) * last
        step = jnp.where(
            agreement > 0, step * _GROW, jnp.where(agreement < 0, step * _SHRINK, step)
        )
        return jnp.clip(step, _SMALLEST, largest)

    def direction(gradient: jax.Array, last: jax.Array) -> jax.Array:
        return jnp.where(jnp.sign(gradient) * last < 0, 0, jnp.sign(gradient))

    def update(gradients: Any, state: RpropState, params: Any = None) -> tuple[Any, RpropState]:
        steps = jax.tree.map(resize, gradients, state.signs, state.steps)
        signs = jax.tree.map(direction, gradients, state.signs)
        return jax.tree.map(lambda sign, step: -sign * step, signs, steps), RpropState(steps, signs)

    return optax.GradientTransformation(init, update)
