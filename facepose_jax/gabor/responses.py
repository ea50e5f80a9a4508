"""Gabor responses at sub-pixel points. The image is zero beyond its edges.

A kernel is a product of a factor in x and one in y, so both are real matmuls. Directions that
mirror each other share their factors, and the wave is split as exp(ik(p - x)) = exp(ikp) exp(-ikx)
so that no sine is taken per pixel and point.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Complex, Float

from facepose_jax.core.maths import EXACT, safe_angle, safe_sqrt
from facepose_jax.core.sampling import check_gray
from facepose_jax.core.trees import map_images
from facepose_jax.gabor.bank import GaborBank


def waves(bank: GaborBank, length: int, axis: int) -> Float[Array, "scales waves 2 length"]:
    """Cosine and sine along an axis for the directions up to 90°, then a constant."""
    k = bank.wave_vectors.reshape(-1, bank.directions, 2)[:, : bank.directions // 2 + 1, axis]
    phase = jnp.pad(k, [(0, 0), (0, 1)])[..., None] * jnp.arange(length, dtype=k.dtype)[None, None]
    return jnp.stack([jnp.cos(phase), jnp.sin(phase)], axis=2)


def demodulated(bank: GaborBank, sums: Float[Array, "waves 2 2 *n"]) -> tuple[Array, Array, Array]:
    """Each direction's real and imaginary part before its turn by exp(ikp), and their one mean.

    `sums` are one scale's, of the image under (cosine, sine) in y times (cosine, sine) in x.
    """
    direction = np.arange(bank.directions)
    mirrored = direction > bank.directions // 2
    own = sums[np.where(mirrored, bank.directions - direction, direction)]
    sign = jnp.asarray(np.where(mirrored, -1, 1), sums.dtype).reshape(-1, *[1] * (sums.ndim - 3))
    mean = sums[-1:, 0, 0] * jnp.exp(-(bank.sigma**2) / 2)
    return own[:, 0, 0] - sign * own[:, 1, 1], -(own[:, 1, 0] + sign * own[:, 0, 1]), mean


def _jets(bank: GaborBank, image: Array, points: Array) -> Complex[Array, "points kernels"]:
    def factors(axis: int) -> tuple[Array, Array]:
        pixels = jnp.arange(image.shape[1 - axis], dtype=image.dtype)
        return waves(bank, len(pixels), axis), bank.envelope(points[:, axis, None] - pixels[None])

    def one_scale(both: tuple) -> Array:
        (waves_x, envelopes_x), (waves_y, envelopes_y) = both
        down = waves_y[:, :, None] * envelopes_y[None, None]
        rows = jnp.matmul(down.reshape(-1, len(image)), image, precision=EXACT)
        rows = rows.reshape(*down.shape[:3], -1) * envelopes_x[None, None]
        return jnp.einsum("wapx,wbx->wabp", rows, waves_x, precision=EXACT)

    # For many points, one scale at a time keeps the intermediate arrays in the cache.
    both = factors(0), factors(1)
    sums = jax.vmap(one_scale)(both) if len(points) == 1 else jax.lax.map(one_scale, both)
    real, imaginary, mean = jax.vmap(demodulated, (None, 0))(bank, sums)
    turn = jnp.matmul(bank.wave_vectors, points.T, precision=EXACT).reshape(real.shape)
    cos, sin = jnp.cos(turn), jnp.sin(turn)
    responses = jax.lax.complex(cos * real - sin * imaginary - mean, sin * real + cos * imaginary)
    return responses.reshape(bank.size, -1).T


def jets(
    bank: GaborBank, image: Float[Array, "height width"], points: Float[Array, "points 2"]
) -> Complex[Array, "points kernels"]:
    """The responses at (x, y) points, exact between pixels too.

    In a large image each point sees six times the widest of `bank.widths` to every side.
    """
    check_gray(image)
    if points.ndim != 2 or points.shape[1] != 2:
        raise ValueError(f"expected points of shape (n, 2), got {points.shape}")
    bank, points = jax.tree.map(lambda x: x.astype(image.dtype), (bank, points))
    window = np.minimum(image.shape, max(2 * math.ceil(6 * max(bank.widths)), 128))
    if image.size < 2 * window.prod():
        return _jets(bank, image, points)

    def near(point: Array) -> Array:
        corner = jnp.clip(point[::-1].astype(int) - window // 2, 0, image.shape - window)
        patch = jax.lax.dynamic_slice(image, corner, window.tolist())
        return _jets(bank, patch, (point - corner[::-1].astype(point.dtype))[None])[0]

    return map_images(near, points)


def magnitude(jet: Complex[Array, "*shape"]) -> Float[Array, "*shape"]:
    """`abs`, with a finite gradient at zero."""
    return safe_sqrt(jet.real**2 + jet.imag**2)


def phase(jet: Complex[Array, "*shape"]) -> Float[Array, "*shape"]:
    """`angle`, with a finite gradient at zero."""
    return safe_angle(jet.imag, jet.real)
