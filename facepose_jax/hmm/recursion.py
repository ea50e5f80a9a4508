"""The one recursion behind forward, Viterbi and Baum-Welch, in 1D and pseudo-2D.

Here states come first and people last, so that a step is one matmul and whole rows of arithmetic.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from facepose_jax.core.maths import EXACT
from facepose_jax.hmm.model import Hmm

# Stands for log 0, which would give NaN gradients.
IMPOSSIBLE = -1e30
Length = Int[Array, ""] | int | None


class Weights(NamedTuple):
    """A model as the numbers that a path's log probability is linear in.

    Attributes:
        steps: per level, the log probabilities of staying and of leaving, inner states first.
        coefficients: of each component, to be multiplied by a frame's terms.
    """

    steps: tuple[Float[Array, "2 states ..."], ...]
    coefficients: Float[Array, "terms mixtures ..."]


def weights_of(model: Hmm) -> Weights:
    """The model's weights. Reversing every array's axes puts people last."""
    steps = tuple(jax.nn.log_sigmoid(jnp.stack([-odds.T, odds.T])) for odds in model.moves)
    return Weights(steps, model.emissions.coefficients().T)


def either(a: Array, b: Array) -> Array:
    """`logaddexp`. This form's two gradients sum to one however large the values are."""
    high, low = jnp.where(a >= b, a, b), jnp.where(a >= b, b, a)
    return high + jnp.log(1 + jnp.exp(low - high))


def better(a: Array, b: Array) -> Array:
    """`maximum`, whose gradient picks one side of a tie."""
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


def over_paths(
    steps: tuple[Array, ...],
    frames: Array,
    length: Length,
    *,
    emit: Callable[[Array], Array] = lambda frame: frame,
    combine: Callable[[Array, Array], Array] = either,
) -> Float[Array, "..."]:
    """All paths' log probabilities, merged by `combine`. `emit` gives a frame's log densities."""
    (stay, leave), *inner = steps
    if inner:
        columns = jax.vmap(
            lambda rows: over_paths(tuple(inner), rows, None, emit=emit, combine=combine)
        )
        return over_paths(steps[:1], columns(frames), length, combine=combine)

    def step(before: Array, now: tuple[Array, Array]) -> tuple[Array, None]:
        index, frame = now
        arriving = jnp.concatenate([jnp.full_like(before[:1], IMPOSSIBLE), (before + leave)[:-1]])
        after = combine(before + stay, arriving) + emit(frame)
        return after if length is None else jnp.where(index < length, after, before), None

    first = emit(frames[0]).at[1:].set(IMPOSSIBLE)
    last, _ = jax.lax.scan(step, first, (jnp.arange(1, len(frames)), frames[1:]))
    return last[-1] + leave[-1]
