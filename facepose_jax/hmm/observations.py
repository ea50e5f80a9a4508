"""Observation sequences for HMMs, from images: pixel strips and block DCT features."""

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
    """Turn an image into observations for a 1D HMM: vertical strips, from left to right.

    Args:
        image: gray floats. Transpose it for horizontal strips.
        width: of a strip, in pixels.
        step: from one strip to the next, in pixels.

    Returns:
        A frame for each strip, with its `width * height` pixels column by column.

    Examples:
        >>> fp.hmm.column_strips(jnp.array([[1.0, 2, 3], [4, 5, 6]])).tolist()
        [[1.0, 4.0], [2.0, 5.0], [3.0, 6.0]]
    """
    check_gray(image)
    return image.T[_windows(image.shape[1], width, step)].reshape(-1, width * len(image))


def block_dct(
    image: Float[Array, "height width"], *, size: int = 8, step: int = 2, order: int = 4
) -> Float[Array, "columns rows values"]:
    """Turn an image into observations for a pseudo-2D HMM: the 2D DCT of sliding blocks.

    Args:
        image: gray floats.
        size: the side of a block, in pixels.
        step: from one block to the next, in pixels.
        order: keep the frequencies with u + v <= `order`. It must be below `size`.

    Returns:
        Each block's (order + 1)(order + 2) / 2 orthonormal DCT-II coefficients, with DC first.

    Examples:
        >>> blocks = jax.jit(fp.hmm.block_dct)(jnp.ones((16, 12)))
        >>> blocks.shape, round(float(blocks[0, 0, 0]), 3)
        ((3, 5, 15), 8.0)
    """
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
