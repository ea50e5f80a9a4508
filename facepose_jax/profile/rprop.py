"""RPROP as an optax transformation. `optax.rprop` (0.2.8) applies each step one update late."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

_SHRINK, _GROW, _MIN_STEP = 0.5, 1.2, 1e-6


class RpropState(NamedTuple):
    """Each parameter's step size, and the sign of its last gradient, or zero after a flip."""

    steps: Any
    signs: Any


def rprop(initial_step: float = 0.01, *, largest: float = 1.0) -> optax.GradientTransformation:
    """Make an RPROP optimiser: resilient backpropagation without backtracking (iRPROP-).

    Each parameter has its own step size, which grows by 1.2 while its gradient keeps its sign. When
    the sign flips, the step halves and that update is skipped. It needs full-batch gradients.

    Args:
        initial_step: every parameter's first step size.
        largest: the upper limit of a step size. The lower is 1e-6.

    Returns:
        An optax optimiser.

    Examples:
        >>> optimiser, x = fp.profile.rprop(0.5), jnp.array(3.0)
        >>> update, state = optimiser.update(jax.grad(jnp.square)(x), optimiser.init(x))
        >>> float(update)  # Only the gradient's sign counts.
        -0.5
    """

    def init(parameters: Any) -> RpropState:
        steps = jax.tree.map(lambda x: jnp.full_like(x, initial_step), parameters)
        return RpropState(steps, jax.tree.map(jnp.zeros_like, parameters))

    def resize(gradient: jax.Array, last: jax.Array, step: jax.Array) -> jax.Array:
        agreement = jnp.sign(gradient) * last
        step = jnp.where(
            agreement > 0, step * _GROW, jnp.where(agreement < 0, step * _SHRINK, step)
        )
        return jnp.clip(step, _MIN_STEP, largest)

    def direction(gradient: jax.Array, last: jax.Array) -> jax.Array:
        return jnp.where(jnp.sign(gradient) * last < 0, 0, jnp.sign(gradient))

    def update(gradients: Any, state: RpropState, params: Any = None) -> tuple[Any, RpropState]:
        steps = jax.tree.map(resize, gradients, state.signs, state.steps)
        signs = jax.tree.map(direction, gradients, state.signs)
        return jax.tree.map(lambda sign, step: -sign * step, signs, steps), RpropState(steps, signs)

    return optax.GradientTransformation(init, update)
