"""The Gabor filter bank and its one-dimensional factors."""

import math
from dataclasses import replace

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float


class GaborBank(eqx.Module):
    """Kernels ψ(x) = k²/σ² · exp(-k²|x|²/2σ²) · (exp(i k·x) - exp(-σ²/2)), ordered scale-major.

    Attributes:
        frequencies: |k| for each scale, in radians a pixel.
        sigma: the envelope's width in radians of the wave.
        directions: how many; direction μ points at μπ/directions from x towards y.
        widths: each scale's σ/k in pixels, by which arrays are sized when tracing. If you learn
            the bank, take `resized()` before they are a tenth off, or for `jets` alone a quarter.
    """

    frequencies: Float[Array, " scales"]
    sigma: Float[Array, ""]
    directions: int = eqx.field(static=True)
    widths: tuple[float, ...] = eqx.field(static=True)

    def __check_init__(self) -> None:
        # These size the arrays, and may come from a file.
        if not 1 <= self.directions <= 256 or not all(0 < width <= 1024 for width in self.widths):
            raise ValueError("a bank has up to 256 directions, and envelopes up to 1024 pixels")

    @property
    def size(self) -> int:
        """The number of kernels."""
        return len(self.frequencies) * self.directions

    @property
    def wave_vectors(self) -> Float[Array, "kernels 2"]:
        """(kx, ky) of each kernel."""
        angles = np.arange(self.directions) * np.pi / self.directions
        along = jnp.asarray(np.stack([np.cos(angles), np.sin(angles)], 1), self.frequencies.dtype)
        return (self.frequencies[:, None, None] * along[None]).reshape(-1, 2)

    def resized(self) -> "GaborBank":
        """The same kernels, with `widths` that suit them. Call it outside `jit`."""
        return replace(self, widths=tuple(np.asarray(self.sigma / self.frequencies).tolist()))

    def envelope(
        self, offsets: Float[Array, "points pixels"]
    ) -> Float[Array, "scales points pixels"]:
        """The Gaussian along one axis. Two of them multiply to the kernel's envelope."""
        rate = (self.frequencies / self.sigma)[:, None, None]
        # Cutting the far tail keeps subnormal numbers, which CPUs are slow at, out of the matmuls.
        square = (rate * offsets[None]) ** 2
        return jnp.where(square < 60, rate * jnp.exp(-0.5 * square), 0)


def gabor_bank(
    *,
    scales: int = 5,
    directions: int = 8,
    highest: float = math.pi / 2,
    sigma: float = 2 * math.pi,
) -> GaborBank:
    """A bank whose frequencies fall from `highest` by half an octave a scale.

    The default has 40 kernels; `scales=4` gives the 32 of Hüsken et al.
    """
    if min(scales, directions) < 1 or min(highest, sigma) <= 0:
        raise ValueError("a Gabor bank needs positive counts, frequencies and sigma")
    frequencies = highest * math.sqrt(2) ** -np.arange(scales, dtype=float)
    widths = tuple((sigma / frequencies).tolist())
    return GaborBank(jnp.asarray(frequencies), jnp.asarray(np.float64(sigma)), directions, widths)
