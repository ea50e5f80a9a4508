"""Gabor jets: the responses at sub-pixel points, with zero padding.

The kernels are separable, so filtering in x and in y are both real matmuls. Orientations θ and π -
θ share their 1D factors, and the carrier is split as exp(ik(p - x)) = exp(ikp) exp(-ikx), so that
no sine is computed per pixel and point.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Complex, Float

from facepose_jax.core.maths import EXACT, safe_angle, safe_sqrt
from facepose_jax.core.sampling import check_gray
from facepose_jax.core.shapes import check_shape
from facepose_jax.core.trees import map_images
from facepose_jax.gabor.bank import GaborBank


def sinusoids(bank: GaborBank, length: int, axis: int) -> Float[Array, "scales waves 2 length"]:
    """The carriers' cosine and sine along an axis, for orientations up to 90° and then for DC."""
    k = bank.wave_vectors.reshape(-1, bank.directions, 2)[:, : bank.directions // 2 + 1, axis]
    phase = jnp.pad(k, [(0, 0), (0, 1)])[..., None] * jnp.arange(length, dtype=k.dtype)[None, None]
    return jnp.stack([jnp.cos(phase), jnp.sin(phase)], axis=2)


def demodulate(bank: GaborBank, sums: Float[Array, "waves 2 2 *n"]) -> tuple[Array, Array, Array]:
    """Combine one scale's separable sums into each orientation's response, without exp(ikp).

    `sums` holds the windowed image times (cosine, sine) in y times (cosine, sine) in x. The result
    is the real parts, the imaginary parts, and the DC correction that all orientations share.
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
        return sinusoids(bank, len(pixels), axis), bank.envelope(
            points[:, axis, None] - pixels[None]
        )

    def one_scale(both: tuple) -> Array:
        (waves_x, envelopes_x), (waves_y, envelopes_y) = both
        down = waves_y[:, :, None] * envelopes_y[None, None]
        rows = jnp.matmul(down.reshape(-1, len(image)), image, precision=EXACT)
        rows = rows.reshape(*down.shape[:3], -1) * envelopes_x[None, None]
        return jnp.einsum("wapx,wbx->wabp", rows, waves_x, precision=EXACT)

    # For many points, one scale at a time keeps the intermediate arrays in the cache.
    both = factors(0), factors(1)
    sums = jax.vmap(one_scale)(both) if len(points) == 1 else jax.lax.map(one_scale, both)
    real, imaginary, mean = jax.vmap(demodulate, (None, 0))(bank, sums)
    carrier_phase = jnp.matmul(bank.wave_vectors, points.T, precision=EXACT).reshape(real.shape)
    cos, sin = jnp.cos(carrier_phase), jnp.sin(carrier_phase)
    responses = jax.lax.complex(cos * real - sin * imaginary - mean, sin * real + cos * imaginary)
    return responses.reshape(bank.size, -1).T


def jets(
    bank: GaborBank, image: Float[Array, "height width"], points: Float[Array, "points 2"]
) -> Complex[Array, "points kernels"]:
    """Extract a Gabor jet, the responses of all kernels, at each of some points.

    The kernels are centred on the points themselves, so sub-pixel positions need no interpolation.
    In a large image they are truncated no nearer than six times the largest of `bank.widths`.

    Args:
        bank: the filters.
        image: gray floats, taken as zero beyond the edges.
        points: (x, y) in pixels.

    Returns:
        One complex jet for each point, ordered by scale and then by orientation.

    Raises:
        ValueError: if the image is not gray floats, or the points have another shape.

    Examples:
        >>> stripes = jnp.tile(jnp.array([1.0, 0, -1, 0]), (64, 16))  # Kernel 0's wavelength.
        >>> jets = jax.jit(fp.gabor.jets)(fp.gabor.gabor_bank(), stripes, jnp.array([[31.5, 32]]))
        >>> jets.shape, int(fp.gabor.magnitude(jets).argmax())
        ((1, 40), 0)
    """
    check_gray(image)
    check_shape("points", points, (None, 2))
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
    """Take the magnitudes of Gabor responses: `abs`, with a finite gradient at zero.

    Args:
        jet: complex responses of any shape.

    Returns:
        The magnitude of each.
    """
    return safe_sqrt(jet.real**2 + jet.imag**2)


def phase(jet: Complex[Array, "*shape"]) -> Float[Array, "*shape"]:
    """Take the phases of Gabor responses: `angle`, with a finite gradient at zero.

    Args:
        jet: complex responses of any shape.

    Returns:
        The phase of each, in radians from -π to π. It is zero for a zero response.
    """
    return safe_angle(jet.imag, jet.real)
