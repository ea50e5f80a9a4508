"""Comparing two jets, and estimating the shift between them from their phases."""

import jax.numpy as jnp
from jaxtyping import Array, Complex, Float

from facepose_jax.core.maths import EXACT, safe_divide, unit, wrap
from facepose_jax.gabor.bank import GaborBank
from facepose_jax.gabor.responses import magnitude, phase

Jet = Complex[Array, " kernels"]


def _magnitude_products(first: Jet, second: Jet) -> Float[Array, " kernels"]:
    return unit(magnitude(first)) * unit(magnitude(second))


def _phase_residual(
    bank: GaborBank, first: Jet, second: Jet, shift: Array
) -> Float[Array, " kernels"]:
    return wrap(
        phase(first) - phase(second) - jnp.matmul(bank.wave_vectors, shift, precision=EXACT)
    )


def magnitude_similarity(first: Jet, second: Jet) -> Float[Array, ""]:
    """Compare two jets by the cosine similarity of their magnitudes, Σ a a' / (|a| |a'|).

    It ignores phase, so it changes slowly with position.

    Args:
        first: a jet.
        second: another, from the same bank.

    Returns:
        From 0 to 1. It is 0 if either jet is zero.

    Examples:
        >>> first, second = jnp.array([3 + 0j, 4j]), jnp.array([4j, -3 + 0j])
        >>> round(float(fp.gabor.magnitude_similarity(first, second)), 2)
        0.96
    """
    return jnp.sum(_magnitude_products(first, second))


def displacement(bank: GaborBank, first: Jet, second: Jet) -> Float[Array, "2"]:
    """Estimate the displacement (disparity) between two jets from their phase differences.

    It minimises Σ a a' (Δφ - k·d)² over d, adding scales from coarse to fine so that each unwraps
    the phase of the next. Its range is about half the longest wavelength: 8 pixels by default.

    Args:
        bank: the filters that gave the jets.
        first: the jet to be matched, such as a model's.
        second: a jet from near the matching point.

    Returns:
        The (x, y) in pixels to add to `second`'s position to reach the point that `first` shows.

    Examples:
        >>> bank, image = fp.gabor.gabor_bank(), jax.random.uniform(jax.random.key(0), (128, 128))
        >>> first, second = jax.jit(fp.gabor.jets)(bank, image, jnp.array([[66.0, 63], [64, 64]]))
        >>> jax.jit(fp.gabor.displacement)(bank, first, second).round().tolist()
        [2.0, -1.0]
    """
    weights, k = _magnitude_products(first, second), bank.wave_vectors
    frequency = jnp.repeat(bank.frequencies, bank.directions)
    shift = jnp.zeros(2, k.dtype)
    for limit in jnp.sort(bank.frequencies):
        weighted = jnp.where(frequency <= limit, weights, 0)[:, None] * k
        (xx, xy), (_, yy) = jnp.matmul(weighted.T, k, precision=EXACT)
        x, y = jnp.matmul(_phase_residual(bank, first, second, shift), weighted, precision=EXACT)
        # Along a straight edge the shift is undetermined; a slight ridge leaves it at zero.
        xx, yy = xx + 1e-5 * (xx + yy), yy + 1e-5 * (xx + yy)
        shift += safe_divide(jnp.stack([yy * x - xy * y, xx * y - xy * x]), xx * yy - xy * xy)
    return shift


def phase_similarity(
    bank: GaborBank, first: Jet, second: Jet, *, shift: Float[Array, "2"] | None = None
) -> Float[Array, ""]:
    """Compare two jets by magnitude and phase, after compensating for a displacement d.

    The similarity is Σ a a' cos(Δφ - k·d) / (|a| |a'|), as in elastic bunch graph matching.

    Args:
        bank: the filters that gave the jets.
        first: a jet.
        second: another.
        shift: d, as (x, y) in pixels. By default it is estimated by `displacement`.

    Returns:
        From -1 to 1, and never above `magnitude_similarity`.
    """
    shift = displacement(bank, first, second) if shift is None else shift
    return jnp.sum(
        _magnitude_products(first, second) * jnp.cos(_phase_residual(bank, first, second, shift))
    )
