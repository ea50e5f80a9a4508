"""The dense Gabor wavelet transform: responses at every pixel, with zero padding.

A Gaussian is the convolution of two narrower ones, and that convolution can be sampled on a coarse
grid with negligible error. So each scale is filtered down to such a grid and interpolated back up,
in tiles that fit the cache. That takes a third of the operations of filtering at every pixel.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Complex, Float

from facepose_jax.core.sampling import check_gray
from facepose_jax.gabor.bank import GaborBank
from facepose_jax.gabor.responses import demodulate, sinusoids

_TILE = 128
# In envelope widths: the coarse grid's step, and how far it and the filters reach past a tile.
_STEP, _GRID_REACH, _REACH = 0.56, 3.3, 4.8
_WIDTH_TOLERANCE = 0.1


class _Tiling(NamedTuple):
    """Splits one axis into equal tiles of `size` outputs. The last overlaps the one before."""

    length: int
    stride: int

    @property
    def results(self) -> int:
        return -(-self.length // self.stride)

    @property
    def tiles(self) -> int:
        return min(-(-self.length // _TILE), self.results)

    @property
    def size(self) -> int:
        return -(-self.results // self.tiles)

    def halo(self, width: float) -> int:
        return 0 if self.tiles == 1 else math.ceil(_REACH * width)

    def window(self, width: float) -> int:
        return self.length if self.tiles == 1 else self.size * self.stride + 2 * self.halo(width)


class _Factors(NamedTuple):
    """One scale's 1D filters: down to the coarse grid, back up, and the carrier's cos and sin."""

    down: Float[Array, "waves 2 grid window"]
    up: Float[Array, "size grid"]
    carrier: Float[Array, "2 directions size"]


def _factors(bank: GaborBank, scale: int, axis: _Tiling, which: int) -> _Factors:
    planned, width = bank.widths[scale], bank.sigma / bank.frequencies[scale]
    pixels = np.arange(axis.window(planned))
    positions = axis.halo(planned) + axis.stride * np.arange(axis.size)
    step, reach = _STEP * planned, _GRID_REACH * planned
    grid = np.arange(positions[0] - reach, positions[-1] + reach + step, step)

    def half_envelope(offsets: np.ndarray) -> Array:
        square = (jnp.asarray(offsets, width.dtype) / width) ** 2
        return jnp.where(square < 20, jnp.exp(-square), 0)

    down = (
        sinusoids(bank, len(pixels), which)[scale][:, :, None]
        * half_envelope(grid[:, None] - pixels)[None, None]
    )
    gain = step / (width**2 * math.sqrt(math.pi / 2))
    gain = jnp.where(jnp.abs(width / planned - 1) <= _WIDTH_TOLERANCE, gain, jnp.nan)
    k = bank.wave_vectors.reshape(-1, bank.directions, 2)[scale, :, which]
    # Without the loop, XLA fuses these sines into their consumer and recomputes them per pixel.
    phases = jnp.outer(k, jnp.asarray(positions, k.dtype))
    carrier = jnp.stack(jax.lax.map(lambda phase: (jnp.cos(phase), jnp.sin(phase)), phases))
    return _Factors(down, gain * half_envelope(positions[:, None] - grid), carrier)


def _one_scale(
    bank: GaborBank, window: Array, y: _Factors, x: _Factors
) -> Complex[Array, "directions rows columns"]:
    with jax.default_matmul_precision("highest"):
        rows = (y.down.reshape(-1, len(window)) @ window).reshape(*y.down.shape[:3], -1)
        sums = jnp.einsum("waix,wbjx->wabij", rows, x.down)
        coarse = jnp.concatenate(demodulate(bank, sums))
        tall = jax.lax.optimization_barrier(jnp.einsum("yi,dij->dyj", y.up, coarse))
        planes = jnp.einsum("dyj,jx->dyx", tall, x.up.T)
    real, imaginary, mean = jnp.split(planes, [bank.directions, 2 * bank.directions])
    cos_y, sin_y, cos_x, sin_x = *y.carrier[..., None], *x.carrier[:, :, None]
    cos, sin = cos_y * cos_x - sin_y * sin_x, sin_y * cos_x + cos_y * sin_x
    return jax.lax.complex(cos * real - sin * imaginary - mean, sin * real + cos * imaginary)


def transform(
    bank: GaborBank, image: Float[Array, "height width"], *, stride: int = 1
) -> Complex[Array, "kernels rows columns"]:
    """Compute the Gabor wavelet transform: convolve an image with every kernel of a bank.

    For a few points, `jets` is cheaper.

    Args:
        bank: the filters.
        image: gray floats, taken as zero beyond the edges.
        stride: keep every `stride`-th row and column, starting from the top-left pixel.

    Returns:
        Complex responses, with ceil(height / stride) rows and ceil(width / stride) columns. A scale
        whose σ/k is more than 10% off `bank.widths` gives NaN; see `GaborBank`.

    Raises:
        ValueError: if the image is not gray floats, or the stride is below 1.

    Examples:
        >>> bank = fp.gabor.gabor_bank(scales=1, directions=4)
        >>> stripes = jnp.tile(jnp.array([[1.0], [0], [-1], [0]]), (8, 32))  # Vary along y.
        >>> responses = jax.jit(fp.gabor.transform)(bank, stripes)
        >>> responses.shape, 45 * int(abs(responses[:, 16, 16]).argmax())
        ((4, 32, 32), 90)
    """
    check_gray(image)
    if stride < 1:
        raise ValueError(f"stride must be at least 1, got {stride}")
    bank = jax.tree.map(lambda x: x.astype(image.dtype), bank)
    axes, widest = [_Tiling(length, stride) for length in image.shape], max(bank.widths)
    padded = jnp.pad(image, [(a.halo(widest), a.halo(widest) + stride) for a in axes])
    factors = [
        (_factors(bank, scale, axes[0], 1), _factors(bank, scale, axes[1], 0))
        for scale in range(len(bank.widths))
    ]

    def tile(index: Array, results: Array) -> Array:
        positions = divmod(index, axes[1].tiles)
        corner = [
            jnp.minimum(i * a.size, a.results - a.size)
            for i, a in zip(positions, axes, strict=True)
        ]
        for scale, width in enumerate(bank.widths):
            start = [
                stride * c + a.halo(widest) - a.halo(width)
                for c, a in zip(corner, axes, strict=True)
            ]
            window = jax.lax.dynamic_slice(padded, start, [a.window(width) for a in axes])
            own = _one_scale(bank, window, *factors[scale])
            results = jax.lax.dynamic_update_slice(results, own, (scale * bank.directions, *corner))
        return results

    blank = jnp.zeros((bank.size, *(a.results for a in axes)), np.result_type(image.dtype, 1j))
    return jax.lax.fori_loop(0, axes[0].tiles * axes[1].tiles, tile, blank)
