"""Gabor responses on a grid or at sub-pixel points. The image is zero beyond its edges.

A kernel is a product of a factor in x and one in y, so both are real matmuls. Directions that
mirror each other share their factors, and the wave is split as exp(ik(p - x)) = exp(ikp) exp(-ikx)
so that no sine is taken per pixel and point.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Complex, Float

from facepose_jax.core.maths import EXACT, safe_angle, safe_sqrt
from facepose_jax.core.sampling import check_gray
from facepose_jax.gabor.bank import GaborBank


def _waves(bank: GaborBank, length: int, axis: int) -> Float[Array, "scales waves 2 length"]:
    """Cosine and sine along an axis for the directions up to 90°, then a constant."""
    k = bank.wave_vectors.reshape(-1, bank.directions, 2)[:, : bank.directions // 2 + 1, axis]
    phase = jnp.pad(k, [(0, 0), (0, 1)])[..., None] * jnp.arange(length, dtype=k.dtype)[None, None]
    return jnp.stack([jnp.cos(phase), jnp.sin(phase)], axis=2)


def _sums(
    bank: GaborBank,
    image: Array,
    x: Array,
    y: Array,
    across: Callable[[Array, Array, Array], Array],
) -> Array:
    """Filter down the columns at each `y`, then let `across(rows, waves, envelopes)` do `x`.

    One scale at a time keeps the intermediate arrays in the cache, which is several times faster.
    """

    def factors(positions: Array, axis: int) -> tuple[Array, Array]:
        length = image.shape[1 - axis]
        offsets = positions[:, None] - jnp.arange(length, dtype=image.dtype)[None]
        return _waves(bank, length, axis), bank.envelope(offsets)

    def one_scale(both: tuple) -> Array:
        along_x, (waves, envelopes) = both
        down = waves[:, :, None] * envelopes[None, None]
        rows = jnp.matmul(down.reshape(-1, len(image)), image, precision=EXACT)
        return across(rows.reshape(*down.shape[:3], -1), *along_x)

    return jax.lax.map(one_scale, (factors(x, 0), factors(y, 1)))


def _assemble(
    bank: GaborBank, sums: Float[Array, "scales waves 2 2 points"], points: Float[Array, "points 2"]
) -> Complex[Array, "points kernels"]:
    """Responses from the image's sums under (cosine, sine) in y times (cosine, sine) in x."""
    direction = np.arange(bank.directions)
    mirrored = direction > bank.directions // 2
    own = sums[:, np.where(mirrored, bank.directions - direction, direction)]
    sign = jnp.asarray(np.where(mirrored, -1, 1), sums.dtype)[None, :, None]
    real = (own[:, :, 0, 0] - sign * own[:, :, 1, 1]).reshape(bank.size, -1).T
    imaginary = -(own[:, :, 1, 0] + sign * own[:, :, 0, 1]).reshape(bank.size, -1).T
    phase = jnp.matmul(points, bank.wave_vectors.T, precision=EXACT)
    cos, sin = jnp.cos(phase), jnp.sin(phase)
    mean = jnp.repeat(sums[:, -1, 0, 0], bank.directions, axis=0).T * jnp.exp(-(bank.sigma**2) / 2)
    return jax.lax.complex(cos * real - sin * imaginary - mean, sin * real + cos * imaginary)


def jets(
    bank: GaborBank, image: Float[Array, "height width"], points: Float[Array, "points 2"]
) -> Complex[Array, "points kernels"]:
    """The responses at (x, y) points, exact between pixels too."""
    check_gray(image)
    if points.ndim != 2 or points.shape[1] != 2:
        raise ValueError(f"expected points of shape (n, 2), got {points.shape}")
    points = points.astype(image.dtype)

    def across(rows: Array, waves: Array, envelopes: Array) -> Array:
        return jnp.einsum("wapx,wbx->wabp", rows * envelopes[None, None], waves, precision=EXACT)

    return _assemble(bank, _sums(bank, image, points[:, 0], points[:, 1], across), points)


def transform(
    bank: GaborBank, image: Float[Array, "height width"], *, stride: int = 1
) -> Complex[Array, "rows columns kernels"]:
    """The responses at every `stride`-th pixel, starting from the top-left one."""
    check_gray(image)
    if stride < 1:
        raise ValueError(f"stride must be at least 1, got {stride}")
    y, x = (jnp.arange(0, length, stride, dtype=image.dtype) for length in image.shape)

    def across(rows: Array, waves: Array, envelopes: Array) -> Array:
        factors = waves[:, :, None] * envelopes[None, None]
        return jnp.einsum("waix,wbjx->wabij", rows, factors, precision=EXACT)

    sums = _sums(bank, image, x, y, across)
    points = jnp.stack(jnp.meshgrid(x, y), axis=-1).reshape(-1, 2)
    return _assemble(bank, sums.reshape(*sums.shape[:4], -1), points).reshape(len(y), len(x), -1)


def magnitude(jet: Complex[Array, "*shape"]) -> Float[Array, "*shape"]:
    """`abs`, with a finite gradient at zero."""
    return safe_sqrt(jet.real**2 + jet.imag**2)


def phase(jet: Complex[Array, "*shape"]) -> Float[Array, "*shape"]:
    """`angle`, with a finite gradient at zero."""
    return safe_angle(jet.imag, jet.real)
