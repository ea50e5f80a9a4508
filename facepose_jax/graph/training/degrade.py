"""What spoils faces in everyday photos: defocus, hard light, JPEG, and the photo's own borders."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from facepose_jax.core.maths import smoothstep
from facepose_jax.core.random import RandomStream, smooth_noise
from facepose_jax.core.sampling import blur
from facepose_jax.graph.training.augment import Patch

_BLOCK = 8


def at_times(
    stream: RandomStream, chance: Array | float, change: Callable[[], Patch], image: Patch
) -> Patch:
    """`change()` with the given probability, else `image`. A CPU computes only the one chosen.

    `change` may draw numbers from `stream`, but no key.
    """
    return jax.lax.cond(stream.chance(chance) > 0, change, lambda: image)


def defocus(stream: RandomStream, image: Patch, width: Array) -> Patch:
    """At times, blur that leaves as few as six details across a face `width` pixels wide."""
    return at_times(stream, 0.22, lambda: blur(image, width * stream.uniform(0.02, 0.085)), image)


def hard_light(stream: RandomStream, image: Patch) -> Patch:
    """At times, patches of sun and deep shade."""
    key = stream.key()

    def lit() -> Patch:
        softness = stream.log_uniform(0.1, 1.0)
        sun = smoothstep(smooth_noise(key, (5, 5), (len(image), len(image))), -softness, softness)
        return image * jnp.exp(stream.uniform(0.5, 1.5) * (sun - 0.5))

    return at_times(stream, 0.12, lit, image)


def _block_dct(pixels: int) -> Float[np.ndarray, "p p"]:
    frequency, position = np.ogrid[:_BLOCK, :_BLOCK]
    dct = np.cos(np.pi * frequency * (position + 0.5) / _BLOCK)
    return np.kron(np.eye(pixels // _BLOCK), dct / np.linalg.norm(dct, axis=1, keepdims=True))


def small_jpeg(
    stream: RandomStream, image: Patch, width: Array, *, smallest: int = 11, largest: int = 40
) -> Patch:
    """At times, the face stored only so many pixels wide with JPEG's quantisation, and enlarged."""
    pixels = len(image) + -len(image) % _BLOCK + _BLOCK

    def stored() -> Patch:
        zoom = jnp.minimum(stream.log_uniform(smallest, largest) / width, 1)
        here = zoom * jnp.arange(len(image), dtype=image.dtype) + stream.uniform(0, _BLOCK - 1)
        weights = jax.nn.relu(
            1 - jnp.abs(jnp.arange(pixels, dtype=image.dtype)[:, None] - here[None])
        )
        dct = jnp.asarray(_block_dct(pixels), image.dtype)
        down = dct @ (weights / (weights.sum(axis=1, keepdims=True) + 1e-6))
        up = weights.T @ dct.T
        frequency = jnp.arange(pixels, dtype=image.dtype) % _BLOCK
        step = stream.log_uniform(0.01, 0.06) * (1 + 0.4 * (frequency[:, None] + frequency[None]))
        # Without the mean, the edges of the stored image do not ring.
        coefficients = down @ (image - image.mean()) @ down.T
        return jnp.clip(up @ (step * jnp.round(coefficients / step)) @ up.T + image.mean(), 0, 1)

    return at_times(stream, 0.2, stored, image)


def borders(stream: RandomStream, image: Patch, box: Float[Array, "2 2"], width: Array) -> Patch:
    """At times, end the photo close around the `box` (low and high x, y) or through it.

    Beyond the end it is black, or repeats its edge as sampling does.
    """
    kind, outward = stream.uniform(), jnp.array([[-1.0], [1.0]])
    tight = box + outward * width * stream.uniform(-0.08, 0.35, 2, 2)
    loose = box + outward * width * jnp.where(
        stream.chance(0.5, 2, 2), stream.uniform(0, 0.6, 2, 2), 99
    )
    one_side = jnp.arange(4).reshape(2, 2) == stream.index(4)
    through = box + outward * jnp.where(
        one_side, -stream.uniform(0, 0.5) * (box[1:] - box[:1]), 9999
    )
    ends = jnp.where(kind < 0.4, tight, jnp.where(kind < 0.7, through, loose))
    low, high = jnp.clip(jnp.round(ends), 0, len(image) - 1).astype(jnp.int32)
    black = stream.chance(0.2)

    def cut() -> Patch:
        steps = jnp.arange(len(image))
        x, y = (jnp.clip(steps, low[axis], high[axis]) for axis in range(2))
        outside = (x != steps)[None] | (y != steps)[:, None]
        return image[y][:, x] * (1 - black * outside)

    return at_times(stream, 0.38, cut, image)
