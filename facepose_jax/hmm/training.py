"""Baum-Welch (EM) training and MAP adaptation. The forward pass's gradient is the E step."""

import math
from dataclasses import replace

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from facepose_jax.core.maths import EXACT, as_float, safe_divide
from facepose_jax.core.shapes import check_shape
from facepose_jax.hmm.emissions import DiagonalGaussians, Gaussians
from facepose_jax.hmm.model import Hmm
from facepose_jax.hmm.recursion import (
    LogParameters,
    log_emissions,
    log_parameters,
    path_score,
    without_padding,
)

Sequences = Float[Array, "sequences frames *rows values"]
Lengths = Int[Array, " sequences"] | None
# In frames. It keeps components and transitions that the data never use from vanishing.
_PSEUDOCOUNT = 1e-5


def _prepare(sequences: Sequences, lengths: Lengths, states: int) -> tuple[Array, Array, Array]:
    """Return the sequences with zeroed padding, their lengths, and a mask of the valid frames.

    A sequence too short for any path is masked out, so a length of zero pads a batch.
    """
    sequences = as_float(sequences)
    lengths = jnp.full(len(sequences), sequences.shape[1]) if lengths is None else lengths
    lengths = jnp.where(lengths < states, 0, lengths)
    valid = jax.vmap(without_padding)(jnp.ones_like(sequences[..., 0]), lengths)
    return jax.vmap(without_padding)(sequences, lengths), lengths, valid


def _variance(sequences: Sequences, valid: Array) -> Float[Array, " values"]:
    share = safe_divide(valid, valid.sum()).reshape(-1, 1)
    values = sequences.reshape(len(share), -1)
    return jnp.sum(share * (values - jnp.sum(share * values, 0, keepdims=True)) ** 2, axis=0)


def _variance_floor(sequences: Sequences, valid: Array, share: float) -> Float[Array, " values"]:
    """`share` of each value's global variance, plus a margin for rounding where that is zero."""
    peak = jnp.max(sequences.reshape(-1, sequences.shape[-1]) ** 2, axis=0)
    return share * _variance(sequences, valid) + 1e-5 * peak + 1e-8


def initial_hmm(
    sequences: Sequences,
    states: int | tuple[int, int],
    lengths: Lengths = None,
    *,
    mixtures: int = 1,
    gaussians: type[Gaussians] = DiagonalGaussians,
    floor: float = 0.01,
) -> Hmm:
    """Initialise an HMM by uniform segmentation: each state gets an equal part of every sequence.

    Args:
        sequences: (sequences, frames, values), or (sequences, columns, rows, values).
        states: the number of states. For a pseudo-2D model, (outer, inner): from left to right, and
            down each column.
        lengths: each sequence's number of frames or columns, if it is padded.
        mixtures: the number of Gaussians per state. A state's frames are sorted by their first
            value and split evenly among them.
        gaussians: `DiagonalGaussians` or `FullGaussians`.
        floor: the variance floor, as a share of the variance over all frames.

    Returns:
        One model, to train with `baum_welch`.

    Raises:
        ValueError: if the sequences don't suit `states`, or a count is below 1.
    """
    counts = (states,) if isinstance(states, int) else tuple(states)
    check_shape(f"sequences for {counts} states", sequences, (None,) * (len(counts) + 2))
    if min(*counts, mixtures) < 1:
        raise ValueError(f"states and mixtures must be at least 1, got {counts} and {mixtures}")
    given = lengths
    sequences, lengths, valid = _prepare(sequences, lengths, counts[0])
    state = jnp.arange(valid.shape[1])[None] * counts[0] // jnp.maximum(lengths, 1)[:, None]
    durations = [jnp.sum(lengths) / jnp.maximum(jnp.sum(lengths > 0), 1) / counts[0]]
    if len(counts) == 2:
        rows = jnp.arange(valid.shape[2]) * counts[1] // valid.shape[2]
        state = counts[1] * state[..., None] + rows[None, None]
        durations.append(jnp.array(valid.shape[2] / counts[1]))

    frames, total = sequences.reshape(valid.size, -1), math.prod(counts)
    order = jnp.argsort(frames[:, 0])
    member = jax.nn.one_hot(state.ravel(), total, dtype=valid.dtype) * valid.reshape(-1, 1)
    member, terms = member[order], gaussians.terms(frames[order])
    place = safe_divide(jnp.cumsum(member, axis=0) - 0.5, member.sum(axis=0, keepdims=True))
    parts = member[..., None] * jax.nn.one_hot(
        (mixtures * place).astype(int), mixtures, dtype=valid.dtype
    )
    sums = jnp.einsum("fsm,ft->smt", parts, terms, precision=EXACT)
    sums += _PSEUDOCOUNT * terms.mean(axis=0)[None, None]
    emissions = gaussians.from_sums(
        sums.reshape(*counts, mixtures, -1), _variance_floor(sequences, valid, floor)
    )
    moves = (
        jnp.full(counts[: level + 1], -jnp.log(jnp.maximum(duration - 1, 0.1)), valid.dtype)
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
    """Train an HMM by Baum-Welch (EM), or adapt a universal background model (UBM) to a person.

    For many people, `vmap` over their sequences.

    Args:
        model: the initial model, which is also the prior of MAP adaptation.
        sequences: (sequences, frames, values), or (sequences, columns, rows, values).
        lengths: each sequence's number of frames or columns, if it is padded. Zero pads a batch. A
            sequence with fewer frames than states is refused or, if the lengths are traced, left
            out.
        iterations: the number of EM iterations.
        relevance: the relevance factor: how many frames `model` counts for in each component and
            state. Zero gives maximum likelihood, and more gives MAP adaptation.
        means_only: keep the variances, mixture weights and transitions of `model`.
        floor: the variance floor, as a share of the variance over all frames.

    Returns:
        The trained model, with the shapes of `model`.

    Raises:
        ValueError: if the sequences don't suit the model.

    Examples:
        >>> sequences = jnp.array([0.0, 0, 0, 0, 3, 3]).reshape(1, 6, 1)
        >>> start = jax.jit(fp.hmm.initial_hmm, static_argnums=1)(sequences, 2)
        >>> trained = jax.jit(fp.hmm.baum_welch)(start, sequences)
        >>> [model.emissions.means.ravel().round().tolist() for model in (start, trained)]
        [[0.0, 2.0], [0.0, 3.0]]
    """
    model.check(sequences.shape[1:], lengths)
    padded = lengths is not None
    sequences, lengths, valid = _prepare(sequences, lengths, len(model.moves[0]))
    terms, min_variance = model.emissions.terms(sequences), _variance_floor(sequences, valid, floor)
    strength = relevance + _PSEUDOCOUNT
    prior_steps = [strength * jnp.exp(steps) for steps in log_parameters(model).steps]
    prior_terms = strength * model.emissions.expected_terms()

    def total(weights: LogParameters) -> Array:
        densities = log_emissions(weights.coefficients, terms)
        each = jax.vmap(path_score, (None, 0, 0))(
            weights.steps, densities, lengths if padded else None
        )
        return jnp.sum(jnp.where(lengths > 0, each, 0))

    def em_step(_: Array, now: Hmm) -> Hmm:
        counts = jax.grad(total)(log_parameters(now))
        emissions = now.emissions.from_sums(counts.coefficients.T + prior_terms, min_variance)
        if means_only:
            return Hmm(now.moves, replace(now.emissions, means=emissions.means))
        steps = (seen + prior for seen, prior in zip(counts.steps, prior_steps, strict=True))
        return Hmm(tuple(jnp.log(leave / stay).T for stay, leave in steps), emissions)

    return jax.lax.fori_loop(0, iterations, em_step, model)
