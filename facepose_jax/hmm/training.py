"""Baum-Welch. The gradient of the forward pass gives the expected counts."""

import math
from dataclasses import replace

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from facepose_jax.core.maths import EXACT, as_float, safe_divide
from facepose_jax.hmm.emissions import DiagonalGaussians, Gaussians
from facepose_jax.hmm.model import Hmm
from facepose_jax.hmm.recursion import (
    Weights,
    log_emissions,
    over_paths,
    weights_of,
    without_padding,
)

Sequences = Float[Array, "sequences frames *rows values"]
Lengths = Int[Array, " sequences"] | None
# This much of a frame keeps a component or a move that the data never use.
_TRACE = 1e-5


def _prepare(sequences: Sequences, lengths: Lengths, states: int) -> tuple[Array, Array, Array]:
    """Sequences with zeros for padding, their lengths, and 1 for each frame that counts.

    A sequence too short for any path does not count, so a length of zero pads a batch.
    """
    sequences = as_float(sequences)
    lengths = jnp.full(len(sequences), sequences.shape[1]) if lengths is None else lengths
    lengths = jnp.where(lengths < states, 0, lengths)
    real = jax.vmap(without_padding)(jnp.ones_like(sequences[..., 0]), lengths)
    return jax.vmap(without_padding)(sequences, lengths), lengths, real


def _spread(sequences: Sequences, real: Array) -> Float[Array, " values"]:
    share = safe_divide(real, real.sum()).reshape(-1, 1)
    values = sequences.reshape(len(share), -1)
    return jnp.sum(share * (values - jnp.sum(share * values, 0, keepdims=True)) ** 2, axis=0)


def _floor(sequences: Sequences, real: Array, share: float) -> Float[Array, " values"]:
    """A share of each value's variance, and enough to outlast rounding where that is zero."""
    peak = jnp.max(sequences.reshape(-1, sequences.shape[-1]) ** 2, axis=0)
    return share * _spread(sequences, real) + 1e-5 * peak + 1e-8


def initial_hmm(
    sequences: Sequences,
    states: int | tuple[int, int],
    lengths: Lengths = None,
    *,
    mixtures: int = 1,
    gaussians: type[Gaussians] = DiagonalGaussians,
    floor: float = 0.01,
) -> Hmm:
    """A model to start from, which gives each state an equal stretch of every sequence.

    Args:
        sequences: (sequences, frames, values), or (sequences, columns, rows, values).
        states: how many; for a pseudo-2D model, along the columns and then down the rows.
        lengths: each sequence's frames or columns, if it is padded.
        mixtures: components a state. They start with its frames from the darkest first value up.
        gaussians: `DiagonalGaussians` or `FullGaussians`.
        floor: the least variance, as a share of that over all frames.
    """
    counts = (states,) if isinstance(states, int) else tuple(states)
    if sequences.ndim != len(counts) + 2 or min(*counts, mixtures) < 1:
        raise ValueError(f"{counts} states of {mixtures} don't suit sequences of {sequences.shape}")
    given = lengths
    sequences, lengths, real = _prepare(sequences, lengths, counts[0])
    state = jnp.arange(real.shape[1])[None] * counts[0] // jnp.maximum(lengths, 1)[:, None]
    durations = [jnp.sum(lengths) / jnp.maximum(jnp.sum(lengths > 0), 1) / counts[0]]
    if len(counts) == 2:
        rows = jnp.arange(real.shape[2]) * counts[1] // real.shape[2]
        state = counts[1] * state[..., None] + rows[None, None]
        durations.append(jnp.array(real.shape[2] / counts[1]))

    frames, total = sequences.reshape(real.size, -1), math.prod(counts)
    order = jnp.argsort(frames[:, 0])
    member = jax.nn.one_hot(state.ravel(), total, dtype=real.dtype) * real.reshape(-1, 1)
    member, terms = member[order], gaussians.terms(frames[order])
    place = safe_divide(jnp.cumsum(member, axis=0) - 0.5, member.sum(axis=0, keepdims=True))
    parts = member[..., None] * jax.nn.one_hot(
        (mixtures * place).astype(int), mixtures, dtype=real.dtype
    )
    sums = jnp.einsum("fsm,ft->smt", parts, terms, precision=EXACT)
    sums += _TRACE * terms.mean(axis=0)[None, None]
    emissions = gaussians.from_sums(
        sums.reshape(*counts, mixtures, -1), _floor(sequences, real, floor)
    )
    moves = (
        jnp.full(counts[: level + 1], -jnp.log(jnp.maximum(duration - 1, 0.1)), real.dtype)
        for level, duration in enumerate(durations)
    )
    model = Hmm(tuple(moves), emissions)
    model.check(sequences.shape[1:], given)
    return model


def baum_welch(
    model: Hmm,
    sequences: Sequences,
    lengths: Lengths = None,
    *,
    iterations: int = 10,
    relevance: Array | float = 0.0,
    means_only: bool = False,
    floor: float = 0.01,
) -> Hmm:
    """Train one model from `model`, or adapt a common one to a person. `vmap` it over people.

    Args:
        model: where to start.
        sequences: as for `initial_hmm`.
        lengths: likewise. Zero pads a batch. Fewer frames than states are refused or, if the
            lengths are traced, left out.
        iterations: of expectation and maximisation.
        relevance: how many frames `model` counts for in each component and move. At zero this is
            maximum likelihood, and above it maximum a posteriori adaptation.
        means_only: keep the variances, mixture weights and moves of `model`.
        floor: as for `initial_hmm`.
    """
    model.check(sequences.shape[1:], lengths)
    padded = lengths is not None
    sequences, lengths, real = _prepare(sequences, lengths, len(model.moves[0]))
    terms, least = model.emissions.terms(sequences), _floor(sequences, real, floor)
    strength = relevance + _TRACE
    common_steps = [strength * jnp.exp(steps) for steps in weights_of(model).steps]
    common_terms = strength * model.emissions.expected_terms()

    def total(weights: Weights) -> Array:
        densities = log_emissions(weights.coefficients, terms)
        each = jax.vmap(over_paths, (None, 0, 0))(
            weights.steps, densities, lengths if padded else None
        )
        return jnp.sum(jnp.where(lengths > 0, each, 0))

    def improve(_: Array, now: Hmm) -> Hmm:
        counts = jax.grad(total)(weights_of(now))
        emissions = now.emissions.from_sums(counts.coefficients.T + common_terms, least)
        if means_only:
            return Hmm(now.moves, replace(now.emissions, means=emissions.means))
        steps = (seen + common for seen, common in zip(counts.steps, common_steps, strict=True))
        return Hmm(tuple(jnp.log(leave / stay).T for stay, leave in steps), emissions)

    return jax.lax.fori_loop(0, iterations, improve, model)
