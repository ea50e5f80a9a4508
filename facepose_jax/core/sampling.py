"""Resampling of gray images: pyramids, and turned, scaled crops without aliasing."""

from collections.abc import Callable

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Shaped


class Frame(eqx.Module):
    """Maps a crop's coordinates, with the origin at its middle, to pixels of an image.

    Attributes:
        centre: the image's pixel at the crop's origin.
        step: image pixels per crop unit.
        spin: the clockwise turn of the crop within the image, in radians.
        side: -1 for a mirrored crop, else 1.
    """

    centre: Float[Array, "*batch 2"]
    step: Float[Array, "*batch"]
    spin: Float[Array, "*batch"]
    side: Float[Array, "*batch"]

    def to_image(self, points: Float[Array, "*n 2"]) -> Float[Array, "*n 2"]:
        """Crop coordinates to image pixels."""
        cos, sin = self.step * jnp.cos(self.spin), self.step * jnp.sin(self.spin)
        x, y = self.side * points[..., 0], points[..., 1]
        return jnp.stack(
            [self.centre[0] + cos * x - sin * y, self.centre[1] + sin * x + cos * y], axis=-1
        )

    def to_crop(self, points: Float[Array, "*n 2"]) -> Float[Array, "*n 2"]:
        """Image pixels to crop coordinates."""
        cos, sin = jnp.cos(self.spin) / self.step, jnp.sin(self.spin) / self.step
        x, y = points[..., 0] - self.centre[0], points[..., 1] - self.centre[1]
        return jnp.stack([self.side * (cos * x + sin * y), cos * y - sin * x], axis=-1)


class Pyramid(eqx.Module):
    """An image and its halvings in one flat array, so that the data can choose the level."""

    pixels: Shaped[Array, "*batch pixels"]
    shapes: tuple[tuple[int, int], ...] = eqx.field(static=True)

    @property
    def starts(self) -> np.ndarray:
        """Where each level begins in `pixels`."""
        return np.cumsum([0] + [height * width for height, width in self.shapes[:-1]])

    def level(self, index: int) -> Shaped[Array, "height width"]:
        """The image after `index` halvings."""
        (height, width), start = self.shapes[index], int(self.starts[index])
        return self.pixels[start : start + height * width].reshape(height, width)


def halve(image: Float[Array, "height width"]) -> Float[Array, "half_height half_width"]:
    """Average blocks of 2x2 pixels; an odd last row or column is repeated."""
    image = jnp.pad(image, [(0, length % 2) for length in image.shape], mode="edge")
    rows = image[0::2] + image[1::2]
    return (rows[:, 0::2] + rows[:, 1::2]) / 4


def pyramid(image: Float[Array, "height width"], *, smallest: int = 16) -> Pyramid:
    """Halve `image` while its shorter side stays at least `smallest`, and at least once."""
    if image.ndim != 2 or not jnp.issubdtype(image.dtype, jnp.floating):
        raise ValueError(
            f"expected a gray float image (height, width), got {image.dtype}{list(image.shape)}"
        )
    levels = [image, halve(image)]
    while min(levels[-1].shape) >= 2 * smallest:
        levels.append(halve(levels[-1]))
    shapes = tuple((level.shape[0], level.shape[1]) for level in levels)
    return Pyramid(jnp.concatenate([level.ravel() for level in levels]), shapes)


def interpolate(
    read: Callable[[Int[Array, "*n"]], Array],
    points: Float[Array, "*n 2"],
    height: Array | int,
    width: Array | int,
) -> Float[Array, "*n"]:
    """Bilinear values of an image whose pixels `read` gives by flat index. Edges repeat."""
    x, y = jnp.clip(points[..., 0], 0, width - 1), jnp.clip(points[..., 1], 0, height - 1)
    left, top = jnp.floor(x), jnp.floor(y)
    column, row = left.astype(jnp.int32), top.astype(jnp.int32)
    next_column = jnp.minimum(column + 1, width - 1)

    def along(row: Array) -> Array:
        first, second = (read(row * width + c).astype(x.dtype) for c in (column, next_column))
        return first + (x - left) * (second - first)

    upper, lower = along(row), along(jnp.minimum(row + 1, height - 1))
    return upper + (y - top) * (lower - upper)


def sample(image: Shaped[Array, "height width"], points: Float[Array, "*n 2"]) -> Array:
    """Bilinear values of `image` at (x, y) points. Edges repeat."""
    return interpolate(lambda i: image.ravel().at[i].get(mode="clip"), points, *image.shape)


def sample_pyramid(levels: Pyramid, points: Float[Array, "*n 2"], step: Float[Array, ""]) -> Array:
    """Values at `points` that lie `step` pixels apart, blended from the two levels that suit."""
    last = len(levels.shapes) - 1
    # Half an octave sharper than the step, because bilinear sampling blurs by itself.
    depth = jnp.clip(jnp.log2(step) - 0.5, 0, last)
    finer = jnp.minimum(jnp.floor(depth), last - 1)

    def at(level: Float[Array, ""]) -> Array:
        index = level.astype(jnp.int32)
        start = jnp.asarray(levels.starts, jnp.int32)[index]
        height, width = jnp.asarray(levels.shapes, jnp.int32)[index]
        return interpolate(
            lambda i: levels.pixels.at[start + i].get(mode="clip"),
            (points + 0.5) * jnp.exp2(-level) - 0.5,
            height,
            width,
        )

    fine, coarse = at(finer), at(finer + 1)
    return fine + (depth - finer) * (coarse - fine)


def pixel_grid(height: int, width: int) -> Float[np.ndarray, "height width 2"]:
    """The (x, y) of every pixel."""
    return np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1).astype(np.float32)


def crop(levels: Pyramid, frame: Frame, *, pixels: int, span: float) -> Float[Array, "p p"]:
    """A square of `pixels` a side that covers `span` units of `frame`."""
    grid = (pixel_grid(pixels, pixels) - (pixels - 1) / 2) * (span / pixels)
    points = frame.to_image(jnp.asarray(grid, frame.step.dtype))
    # Without the barrier XLA repeats the gathers inside every consumer.
    return jax.lax.optimization_barrier(sample_pyramid(levels, points, frame.step * span / pixels))


def blur(image: Float[Array, "height width"], sigma: Array | float) -> Float[Array, "height width"]:
    """Gaussian blur, renormalised at the borders."""

    def weights(length: int) -> Array:
        positions = jnp.arange(length, dtype=image.dtype)
        distance = positions[:, None] - positions[None]
        return jax.nn.softmax(-0.5 * (distance / sigma) ** 2, axis=1)

    return weights(image.shape[0]) @ image @ weights(image.shape[1]).T


def to_gray(image: Float[Array, "*batch 3"]) -> Float[Array, "*batch"]:
    """The ITU-R BT.601 luma of RGB values."""
    return 0.299 * image[..., 0] + 0.587 * image[..., 1] + 0.114 * image[..., 2]
