"""Gabor responses at every pixel. The image is zero beyond its edges.

A Gaussian is the convolution of two narrower ones, and a coarse grid samples that sum exactly
enough. So the image is filtered onto such a grid for each scale and spread back from it, in tiles
that fit the cache. That takes a third of the operations of filtering at every pixel.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Complex, Float

from facepose_jax.core.sampling import check_gray
from facepose_jax.gabor.bank import GaborBank
from facepose_jax.gabor.responses import demodulated, waves

_TILE = 128
# In envelope widths: the coarse grid's step, and how far it and the filters reach past a tile.
_STEP, _GRID_REACH, _REACH = 0.56, 3.3, 4.8
_LEEWAY = 0.1


class _Axis(NamedTuple):
    """Even tiles of `size` results along one axis, of which the last overlaps the one before."""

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
    """One scale along one axis: onto the coarse grid, back from it, and exp(ikp)'s two parts."""

    down: Float[Array, "waves 2 grid window"]
    up: Float[Array, "size grid"]
    turn: Float[Array, "2 directions size"]


def _factors(bank: GaborBank, scale: int, axis: _Axis, which: int) -> _Factors:
    planned, width = bank.widths[scale], bank.sigma / bank.frequencies[scale]
    pixels = np.arange(axis.window(planned))
    places = axis.halo(planned) + axis.stride * np.arange(axis.size)
    step, reach = _STEP * planned, _GRID_REACH * planned
    grid = np.arange(places[0] - reach, places[-1] + reach + step, step)

    def half_envelope(offsets: np.ndarray) -> Array:
        square = (jnp.asarray(offsets, width.dtype) / width) ** 2
        return jnp.where(square < 20, jnp.exp(-square), 0)

    down = (
        waves(bank, len(pixels), which)[scale][:, :, None]
        * half_envelope(grid[:, None] - pixels)[None, None]
    )
    gain = step / (width**2 * math.sqrt(math.pi / 2))
    gain = jnp.where(jnp.abs(width / planned - 1) <= _LEEWAY, gain, jnp.nan)
    k = bank.wave_vectors.reshape(-1, bank.directions, 2)[scale, :, which]
    # Only a loop keeps XLA from taking these sines anew at every pixel.
    phases = jnp.outer(k, jnp.asarray(places, k.dtype))
    turn = jnp.stack(jax.lax.map(lambda phase: (jnp.cos(phase), jnp.sin(phase)), phases))
    return _Factors(down, gain * half_envelope(places[:, None] - grid), turn)


def _one_scale(
    bank: GaborBank, window: Array, y: _Factors, x: _Factors
) -> Complex[Array, "directions rows columns"]:
    with jax.default_matmul_precision("highest"):
        rows = (y.down.reshape(-1, len(window)) @ window).reshape(*y.down.shape[:3], -1)
        sums = jnp.einsum("waix,wbjx->wabij", rows, x.down)
        coarse = jnp.concatenate(demodulated(bank, sums))
        tall = jax.lax.optimization_barrier(jnp.einsum("yi,dij->dyj", y.up, coarse))
        planes = jnp.einsum("dyj,jx->dyx", tall, x.up.T)
    real, imaginary, mean = jnp.split(planes, [bank.directions, 2 * bank.directions])
    cos_y, sin_y, cos_x, sin_x = *y.turn[..., None], *x.turn[:, :, None]
    cos, sin = cos_y * cos_x - sin_y * sin_x, sin_y * cos_x + cos_y * sin_x
    return jax.lax.complex(cos * real - sin * imaginary - mean, sin * real + cos * imaginary)


def transform(
    bank: GaborBank, image: Float[Array, "height width"], *, stride: int = 1
) -> Complex[Array, "kernels rows columns"]:
    """The responses at every `stride`-th pixel, starting from the top-left one.

    A scale whose envelope is not within a tenth of `bank.widths` gives NaN; see `GaborBank`.
    """
    check_gray(image)
    if stride < 1:
        raise ValueError(f"stride must be at least 1, got {stride}")
    bank = jax.tree.map(lambda x: x.astype(image.dtype), bank)
    axes, widest = [_Axis(length, stride) for length in image.shape], max(bank.widths)
    padded = jnp.pad(image, [(a.halo(widest), a.halo(widest) + stride) for a in axes])
    factors = [
        (_factors(bank, scale, axes[0], 1), _factors(bank, scale, axes[1], 0))
        for scale in range(len(bank.widths))
    ]

    def tile(index: Array, results: Array) -> Array:
        places = divmod(index, axes[1].tiles)
        corner = [
            jnp.minimum(i * a.size, a.results - a.size) for i, a in zip(places, axes, strict=True)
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
