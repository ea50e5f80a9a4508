"""Comparing two jets, and estimating the shift between them from their phases."""

import jax.numpy as jnp
from jaxtyping import Array, Complex, Float

from facepose_jax.core.maths import EXACT, safe_divide, unit, wrap
from facepose_jax.gabor.bank import GaborBank
from facepose_jax.gabor.responses import magnitude, phase

Jet = Complex[Array, " kernels"]


def _agreement(first: Jet, second: Jet) -> Float[Array, " kernels"]:
    return unit(magnitude(first)) * unit(magnitude(second))


def _phase_gap(bank: GaborBank, first: Jet, second: Jet, shift: Array) -> Float[Array, " kernels"]:
    return wrap(
        phase(first) - phase(second) - jnp.matmul(bank.wave_vectors, shift, precision=EXACT)
    )


def magnitude_similarity(first: Jet, second: Jet) -> Float[Array, ""]:
    """The cosine of the magnitudes, Σ a a' / (|a| |a'|). It changes slowly with position."""
    return jnp.sum(_agreement(first, second))


def displacement(bank: GaborBank, first: Jet, second: Jet) -> Float[Array, "2"]:
    """The (x, y) to add to `second`'s position to reach the spot where `first` was taken.

    It minimises Σ a a' (Δφ - k·d)², adding scales from coarse to fine so that each unwraps the
    next. It reaches up to about half the longest wavelength: 8 pixels by default.
    """
    weights, k = _agreement(first, second), bank.wave_vectors
    frequency = jnp.repeat(bank.frequencies, bank.directions)
    shift = jnp.zeros(2, k.dtype)
    for limit in jnp.sort(bank.frequencies):
        weighted = jnp.where(frequency <= limit, weights, 0)[:, None] * k
        (xx, xy), (_, yy) = jnp.matmul(weighted.T, k, precision=EXACT)
        x, y = jnp.matmul(_phase_gap(bank, first, second, shift), weighted, precision=EXACT)
        # Along a straight edge the shift is undetermined; a slight ridge leaves it at zero.
        xx, yy = xx + 1e-5 * (xx + yy), yy + 1e-5 * (xx + yy)
        shift += safe_divide(jnp.stack([yy * x - xy * y, xx * y - xy * x]), xx * yy - xy * xy)
    return shift


def phase_similarity(
    bank: GaborBank, first: Jet, second: Jet, *, shift: Float[Array, "2"] | None = None
) -> Float[Array, ""]:
    """Σ a a' cos(Δφ - k·d) / (|a| |a'|), where d is `shift` or else the estimated displacement."""
    shift = displacement(bank, first, second) if shift is None else shift
    return jnp.sum(_agreement(first, second) * jnp.cos(_phase_gap(bank, first, second, shift)))
