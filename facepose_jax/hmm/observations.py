"""Images as sequences of frames."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from facepose_jax.core.maths import EXACT
from facepose_jax.core.sampling import check_gray


def _windows(length: int, size: int, step: int) -> np.ndarray:
    if not 1 <= size <= length or step < 1:
        raise ValueError(f"no windows of {size} at steps of {step} in {length} pixels")
    return np.arange(0, length - size + 1, step)[:, None] + np.arange(size)


def column_strips(
    image: Float[Array, "height width"], *, width: int = 1, step: int = 1
) -> Float[Array, "frames values"]:
    """The pixels of vertical strips, from left to right. Transpose the image for level ones."""
    check_gray(image)
    return image.T[_windows(image.shape[1], width, step)].reshape(-1, width * len(image))


def block_dct(
    image: Float[Array, "height width"], *, size: int = 8, step: int = 2, order: int = 4
) -> Float[Array, "columns rows values"]:
    """Each block's orthonormal DCT-II coefficients with u + v <= `order`, the mean first."""
    check_gray(image)
    if not 0 <= order < size:
        raise ValueError(f"the order must be from 0 to {size - 1}, got {order}")
    frequency = np.arange(order + 1)[:, None]
    cosines = np.cos(np.pi * frequency * (np.arange(size) + 0.5) / size)
    waves = jnp.asarray(cosines / np.linalg.norm(cosines, axis=1, keepdims=True), image.dtype)
    down = jnp.einsum(
        "ryx,uy->xru", image[_windows(len(image), size, step)], waves, precision=EXACT
    )
    both = jnp.einsum(
        "cxru,vx->cruv", down[_windows(len(down), size, step)], waves, precision=EXACT
    )
    return both[..., *np.nonzero(frequency + frequency.T <= order)]
