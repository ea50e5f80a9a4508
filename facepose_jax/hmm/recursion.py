"""The trellis recursion shared by forward, Viterbi and Baum-Welch, 1D and pseudo-2D.

Arrays here have states first and people last, so that each step is one matmul and vector
arithmetic.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from facepose_jax.core.maths import EXACT
from facepose_jax.hmm.model import Hmm

# Stands for log 0, which would give NaN gradients.
LOG_ZERO = -1e30
Length = Int[Array, ""] | int | None


class LogParameters(NamedTuple):
    """An HMM's parameters in the form in which a path's log probability is linear.

    Attributes:
        steps: per level, the log probabilities of staying and of leaving, inner states first.
        coefficients: each mixture component's natural parameters.
    """

    steps: tuple[Float[Array, "2 states ..."], ...]
    coefficients: Float[Array, "terms mixtures ..."]


def log_parameters(model: Hmm) -> LogParameters:
    """Convert a model. Reversing every array's axes puts people last."""
    steps = tuple(jax.nn.log_sigmoid(jnp.stack([-odds.T, odds.T])) for odds in model.moves)
    return LogParameters(steps, model.emissions.coefficients().T)


def log_add(a: Array, b: Array) -> Array:
    """`logaddexp`, written so that its two partial derivatives sum to one at any magnitude."""
    high, low = jnp.where(a >= b, a, b), jnp.where(a >= b, b, a)
    return high + jnp.log(1 + jnp.exp(low - high))


def max_first(a: Array, b: Array) -> Array:
    """`maximum`, with the whole gradient going to `a` in a tie, so that Viterbi gives one path."""
    return jnp.where(a >= b, a, b)


def log_emissions(coefficients: Array, terms: Float[Array, "*n terms"]) -> Array:
    """Each state's log density of frames, with the frames' axes first."""
    components, axis = jnp.tensordot(terms, coefficients, 1, precision=EXACT), terms.ndim - 1
    if components.shape[axis] == 1:
        return components.squeeze(axis)
    return jax.nn.logsumexp(components, axis)


def without_padding(frames: Array, length: Length) -> Array:
    """Zeros from `length` on. Padding may hold anything, NaN included."""
    if length is None:
        return frames
    return jax.vmap(jnp.where, (0, 0, None))(jnp.arange(len(frames)) < length, frames, 0)


def path_score(
    steps: tuple[Array, ...],
    frames: Array,
    length: Length,
    *,
    emit: Callable[[Array], Array] = lambda frame: frame,
    combine: Callable[[Array, Array], Array] = log_add,
) -> Float[Array, "..."]:
    """Combine all paths' log probabilities: `log_add` is forward, and `max_first` is Viterbi.

    `emit` maps a frame to each state's log density.
    """
    (stay, leave), *inner = steps
    if inner:
        columns = jax.vmap(
            lambda rows: path_score(tuple(inner), rows, None, emit=emit, combine=combine)
        )
        return path_score(steps[:1], columns(frames), length, combine=combine)

    def step(before: Array, now: tuple[Array, Array]) -> tuple[Array, None]:
        index, frame = now
        arriving = jnp.concatenate([jnp.full_like(before[:1], LOG_ZERO), (before + leave)[:-1]])
        after = combine(before + stay, arriving) + emit(frame)
        return after if length is None else jnp.where(index < length, after, before), None

    first = emit(frames[0]).at[1:].set(LOG_ZERO)
    last, _ = jax.lax.scan(step, first, (jnp.arange(1, len(frames)), frames[1:]))
    return last[-1] + leave[-1]
