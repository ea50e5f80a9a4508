"""Procedural backgrounds: overlapping panels, rails, blobs and stripes."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from facepose_jax.core.random import RandomStream, smooth_noise
from facepose_jax.core.sampling import pixel_grid


def clutter(
    key: PRNGKeyArray, shape: tuple[int, int], *, things: int = 40
) -> Float[Array, "height width 3"]:
    """Draw a random background of boxes and ellipses, large ones behind small ones (dead leaves).

    Args:
        key: the source of all randomness.
        shape: (height, width) in pixels.
        things: the largest number of shapes.

    Returns:
        An RGB image in [0, 1].
    """
    stream = RandomStream(key)
    extent = max(shape)
    x, y = jnp.moveaxis(jnp.asarray(pixel_grid(*shape), float) / extent, -1, 0)
    contrast, presence = stream.uniform(0.3, 1), stream.uniform(0.15, 1)
    wall = stream.uniform(0.15, 0.9)

    def add(image: Array, thing: tuple[PRNGKeyArray, Array]) -> tuple[Array, None]:
        stream, size = RandomStream(thing[0], count=32), thing[1]
        # Most edges in a room are horizontal or vertical.
        angle = stream.normal(0.04) + stream.chance(0.4) * stream.uniform(0, jnp.pi)
        dx, dy = x - stream.uniform(0, shape[1] / extent), y - stream.uniform(0, shape[0] / extent)
        u, v = jnp.cos(angle) * dx + jnp.sin(angle) * dy, jnp.cos(angle) * dy - jnp.sin(angle) * dx
        stretch = jnp.exp(stream.normal(0.9))
        a, b = size * stretch, size / stretch
        box = jnp.minimum(a - jnp.abs(u), b - jnp.abs(v))
        oval = (1 - jnp.hypot(u / a, v / b)) * jnp.minimum(a, b)
        depth = jnp.where(stream.chance(0.4) > 0, oval, box) * extent
        cover = jnp.clip(0.5 + depth / stream.log_uniform(1, 4), 0, 1) * stream.chance(presence)
        stripes = jnp.abs((u * stream.log_uniform(8, 60)) % 1 - 0.5) - 0.25
        gray = wall + contrast * (stream.uniform() - wall)
        gray *= 1 + stream.normal(0.2) * v / b + stream.chance(0.2) * stream.uniform(0, 3) * stripes
        colour = gray[..., None] * jnp.exp(stream.normal(0.15, 1, 1, 3))
        return (image + cover[..., None] * (colour - image)).astype(image.dtype), None

    layers = (jax.random.split(stream.key(), things), jnp.geomspace(0.35, 0.015, things))
    image, _ = jax.lax.scan(add, jnp.full((*shape, 3), wall), layers)
    light = stream.uniform(0, 0.2) * smooth_noise(stream.key(), (4, 4), shape)
    light += stream.log_uniform(0.005, 0.12) * smooth_noise(stream.key(), (48, 48), shape)
    return jnp.clip(image * jnp.exp(light)[..., None], 0, 1)
