"""The Gabor filter bank and its one-dimensional factors."""

import math
from dataclasses import replace

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float


class GaborBank(eqx.Module):
    """A bank of complex, DC-free Gabor wavelets. Make one with `gabor_bank`.

    The kernels are ψ(x) = k²/σ² · exp(-k²|x|²/2σ²) · (exp(i k·x) - exp(-σ²/2)), ordered by scale
    and then by orientation.

    Attributes:
        frequencies: |k| for each scale, in radians per pixel.
        sigma: σ, the Gaussian envelope's standard deviation in radians of the wave.
        directions: the number of orientations. Orientation μ is at μπ/directions from x towards y.
        widths: each scale's σ/k in pixels, as static numbers that size the arrays. If you learn the
            bank, call `resized()` before they are 10% off, or 25% if you use only `jets`.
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
        """Update `widths` after `frequencies` or `sigma` have changed. Call it outside `jit`.

        Returns:
            A bank of the same kernels.
        """
        return replace(self, widths=tuple(np.asarray(self.sigma / self.frequencies).tolist()))

    def envelope(
        self, offsets: Float[Array, "points pixels"]
    ) -> Float[Array, "scales points pixels"]:
        """Evaluate the Gaussian envelope along one axis. The 2D one is that of x times that of y.

        Args:
            offsets: distances from the kernel's centre, in pixels.

        Returns:
            k/σ · exp(-k² offset²/2σ²) for each scale.
        """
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
    """Make a Gabor filter bank whose scales are half an octave apart.

    Args:
        scales: the number of frequencies. 4 gives the 32 kernels of Hüsken et al.
        directions: the number of orientations, evenly spread over 180°.
        highest: the finest scale's frequency, in radians per pixel.
        sigma: the envelope's standard deviation in radians of the wave; 2π is one wavelength.

    Returns:
        A bank of `scales * directions` kernels.

    Raises:
        ValueError: if an argument is not positive, or the bank would be unreasonably large.

    Examples:
        >>> bank = fp.gabor.gabor_bank()
        >>> bank.size, [round(width, 1) for width in bank.widths]
        (40, [4.0, 5.7, 8.0, 11.3, 16.0])
    """
    if min(scales, directions) < 1 or min(highest, sigma) <= 0:
        raise ValueError("a Gabor bank needs positive counts, frequencies and sigma")
    frequencies = highest * math.sqrt(2) ** -np.arange(scales, dtype=float)
    widths = tuple((sigma / frequencies).tolist())
    return GaborBank(jnp.asarray(frequencies), jnp.asarray(np.float64(sigma)), directions, widths)
