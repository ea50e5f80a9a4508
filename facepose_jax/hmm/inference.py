"""The forward and Viterbi algorithms, in log space."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from facepose_jax.core.maths import as_float
from facepose_jax.hmm.model import Hmm
from facepose_jax.hmm.recursion import (
    IMPOSSIBLE,
    Length,
    better,
    log_emissions,
    over_paths,
    weights_of,
    without_padding,
)

Frames = Float[Array, "frames *rows values"]


class Alignment(NamedTuple):
    """The likeliest path.

    Attributes:
        states: each frame's state, or -1 for padding. In a pseudo-2D model each block's, counted
            as `outer * inner states + inner`.
    """

    log_probability: Float[Array, ""]
    states: Int[Array, "frames *rows"]


def _terms(model: Hmm, frames: Frames, length: Length) -> Array:
    model.check(frames.shape, length)
    return model.emissions.terms(without_padding(as_float(frames), length))


def log_likelihood(model: Hmm, frames: Frames, length: Length = None) -> Float[Array, "*people"]:
    """The forward algorithm: the log density of one sequence under a model, or stacked models.

    Frames from `length` on are padding. Fewer frames than states are refused or, if `length` is
    traced, give about -1e30. For many sequences, `vmap` over them with stacked models.
    """
    steps, coefficients = weights_of(model)
    terms = _terms(model, frames, length)
    return over_paths(steps, terms, length, emit=partial(log_emissions, coefficients)).T


def _occupancy(model: Hmm, frames: Frames, length: Length, **how: Any) -> tuple[Array, Array]:
    """A total over paths, and its gradient: how much each frame is in each state."""
    if model.moves[0].ndim != 1:
        raise ValueError("expected one model; use vmap for stacked ones")
    steps, coefficients = weights_of(model)
    densities = log_emissions(coefficients, _terms(model, frames, length))
    total, shares = jax.value_and_grad(partial(over_paths, steps, length=length, **how))(densities)
    shares = jnp.where(total > IMPOSSIBLE / 2, shares, 0)
    return total, shares.swapaxes(-1, -len(steps))


def posteriors(model: Hmm, frames: Frames, length: Length = None) -> Float[Array, "frames ..."]:
    """The probability of each state at each frame, as (frames, states); zero for padding.

    For a pseudo-2D model they are (columns, rows, states, inner states).
    """
    return _occupancy(model, frames, length)[1]


def viterbi(model: Hmm, frames: Frames, length: Length = None) -> Alignment:
    """The likeliest path through one model. Of equal ones, that which leaves each state soonest."""
    best, taken = _occupancy(model, frames, length, combine=better)
    taken = jax.lax.collapse(taken, frames.ndim - 1)
    return Alignment(best, jnp.where(taken.any(axis=-1), taken.argmax(axis=-1), -1))
