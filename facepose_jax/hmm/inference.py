"""The forward and Viterbi algorithms, in log space."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from facepose_jax.core.maths import as_float
from facepose_jax.hmm.model import Hmm
from facepose_jax.hmm.recursion import (
    LOG_ZERO,
    Length,
    log_emissions,
    log_parameters,
    max_first,
    path_score,
    without_padding,
)

Frames = Float[Array, "frames *rows values"]


class Alignment(NamedTuple):
    """The Viterbi path: the most likely sequence of states.

    Attributes:
        log_probability: the joint log density of the frames and this path.
        states: each frame's state, or -1 for padding. In a pseudo-2D model, each block's state,
            numbered `outer * inner states + inner`.
    """

    log_probability: Float[Array, ""]
    states: Int[Array, " frames *rows"]


def _terms(model: Hmm, frames: Frames, length: Length) -> Array:
    model.check(frames.shape, length)
    return model.emissions.terms(without_padding(as_float(frames), length))


def log_likelihood(model: Hmm, frames: Frames, length: Length = None) -> Float[Array, "*people"]:
    """Score one sequence under one HMM or many, by the forward algorithm.

    For many sequences, `vmap` over them.

    Args:
        model: one model, or models stacked along leading axes.
        frames: (frames, values), or (columns, rows, values) for a pseudo-2D model.
        length: the number of real frames or columns, if the rest is padding.

    Returns:
        The log density under each model. A traced `length` below the number of states gives about
        -1e30.

    Raises:
        ValueError: if the frames don't suit the model, or are fewer than its states.

    Examples:
        >>> step = jnp.array([[0.0], [0], [1], [1]])
        >>> model = jax.jit(fp.hmm.initial_hmm, static_argnums=1)(step[None], 2)
        >>> score = jax.jit(fp.hmm.log_likelihood)
        >>> round(float(score(model, step))), round(float(score(model, step[::-1])))
        (6, -591)
    """
    steps, coefficients = log_parameters(model)
    terms = _terms(model, frames, length)
    return path_score(steps, terms, length, emit=partial(log_emissions, coefficients)).T


def _occupancy(model: Hmm, frames: Frames, length: Length, **options: Any) -> tuple[Array, Array]:
    """The forward or Viterbi score, and each frame's state occupancy, which is its gradient."""
    if model.moves[0].ndim != 1:
        raise ValueError("expected one model; use vmap for stacked ones")
    steps, coefficients = log_parameters(model)
    densities = log_emissions(coefficients, _terms(model, frames, length))
    total, occupancy = jax.value_and_grad(partial(path_score, steps, length=length, **options))(
        densities
    )
    occupancy = jnp.where(total > LOG_ZERO / 2, occupancy, 0)
    return total, occupancy.swapaxes(-1, -len(steps))


def posteriors(model: Hmm, frames: Frames, length: Length = None) -> Float[Array, "frames ..."]:
    """Compute each state's posterior probability at each frame, as forward-backward does.

    Args:
        model: one model. Use `vmap` for stacked ones.
        frames: (frames, values), or (columns, rows, values) for a pseudo-2D model.
        length: the number of real frames or columns, if the rest is padding.

    Returns:
        (frames, states), or (columns, rows, states, inner states) for a pseudo-2D model. They are
        zero for padding.

    Raises:
        ValueError: if the model is stacked, or the frames don't suit it.
    """
    return _occupancy(model, frames, length)[1]


def viterbi(model: Hmm, frames: Frames, length: Length = None) -> Alignment:
    """Align a sequence to an HMM's states, by the Viterbi algorithm.

    Args:
        model: one model. Use `vmap` for stacked ones.
        frames: (frames, values), or (columns, rows, values) for a pseudo-2D model.
        length: the number of real frames or columns, if the rest is padding.

    Returns:
        The most likely path and its log probability. Of tied paths, it is the one that leaves each
        state soonest.

    Raises:
        ValueError: if the model is stacked, or the frames don't suit it.

    Examples:
        >>> model = jax.jit(fp.hmm.initial_hmm, static_argnums=1)(jnp.array([[[0.0], [1]]]), 2)
        >>> jax.jit(fp.hmm.viterbi)(model, jnp.array([[0.0], [0], [0], [1]])).states.tolist()
        [0, 0, 0, 1]
    """
    best, taken = _occupancy(model, frames, length, combine=max_first)
    taken = jax.lax.collapse(taken, frames.ndim - 1)
    return Alignment(best, jnp.where(taken.any(axis=-1), taken.argmax(axis=-1), -1))
