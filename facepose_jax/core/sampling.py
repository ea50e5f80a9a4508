"""Image resampling: bilinear interpolation, pyramids, and antialiased, rotated crops."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Shaped


class Frame(eqx.Module):
    """A similarity transform from a crop's coordinates, centred on zero, to an image's pixels.

    Attributes:
        centre: the image's pixel at the crop's origin.
        step: image pixels per crop unit.
        spin: the clockwise rotation of the crop within the image, in radians.
        side: -1 for a mirrored crop, else 1.
    """

    centre: Float[Array, "*batch 2"]
    step: Float[Array, "*batch"]
    spin: Float[Array, "*batch"]
    side: Float[Array, "*batch"]

    def place(self, x: Array, y: Array) -> tuple[Array, Array]:
        """`to_image`, with x and y as separate arrays."""
        cos, sin = self.step * jnp.cos(self.spin), self.step * jnp.sin(self.spin)
        x = self.side * x
        return self.centre[0] + cos * x - sin * y, self.centre[1] + sin * x + cos * y

    def to_image(self, points: Float[Array, "*n 2"]) -> Float[Array, "*n 2"]:
        """Crop coordinates to image pixels."""
        return jnp.stack(self.place(points[..., 0], points[..., 1]), axis=-1)

    def to_crop(self, points: Float[Array, "*n 2"]) -> Float[Array, "*n 2"]:
        """Image pixels to crop coordinates."""
        cos, sin = jnp.cos(self.spin) / self.step, jnp.sin(self.spin) / self.step
        x, y = points[..., 0] - self.centre[0], points[..., 1] - self.centre[1]
        return jnp.stack([self.side * (cos * x + sin * y), cos * y - sin * x], axis=-1)


def plain_frame(centre: Float[Array, "2"], step: Float[Array, ""]) -> Frame:
    """A frame without rotation or mirroring."""
    return Frame(centre, step, jnp.zeros_like(step), jnp.ones_like(step))


class Pyramid(eqx.Module):
    """An image pyramid (mipmap) in one flat array, so that a traced value can choose the level.

    Attributes:
        pixels: all levels, row by row, from the full size down.
        shapes: the (height, width) of each level.
    """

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


def check_gray(image: Array) -> None:
    """Refuse colour and integer images, which would give wrong answers silently."""
    if image.ndim != 2 or not jnp.issubdtype(image.dtype, jnp.floating):
        raise ValueError(
            f"expected a gray float image (height, width), got {image.dtype}{list(image.shape)}"
        )


def halve(image: Float[Array, "height width"]) -> Float[Array, "half_height half_width"]:
    """Average blocks of 2x2 pixels; an odd last row or column is repeated."""
    image = jnp.pad(image, [(0, length % 2) for length in image.shape], mode="edge")
    rows = image[0::2] + image[1::2]
    return (rows[:, 0::2] + rows[:, 1::2]) / 4


def pyramid(image: Float[Array, "height width"], *, smallest: int = 12) -> Pyramid:
    """Build a pyramid: halve `image` once, and again while its shorter side stays >= `smallest`."""
    check_gray(image)
    levels = [image]
    while len(levels) == 1 or min(levels[-1].shape) >= 2 * smallest:
        levels.append(halve(levels[-1]))
    # With `concatenate`, XLA's CPU code is eight times slower.
    pixels, start = jnp.zeros(sum(level.size for level in levels), image.dtype), 0
    for level in levels:
        pixels = jax.lax.dynamic_update_slice(pixels, level.ravel(), (start,))
        start += level.size
    return Pyramid(pixels, tuple((level.shape[0], level.shape[1]) for level in levels))


def _bilinear(
    values: Shaped[Array, " flat"],
    x: Float[Array, "*n"],
    y: Float[Array, "*n"],
    shape: tuple[Array | int, Array | int],
    start: Array | int = 0,
    channels: int = 1,
) -> Float[Array, "*n"]:
    """Interpolate an image stored row by row from `values[start]` on. Edges repeat.

    Separate x and y, and indices known to be in range, let XLA vectorise this five times better.
    """
    height, width = shape
    x, y = (jnp.clip(a, 0, jnp.asarray(n - 1, a.dtype)) for a, n in ((x, width), (y, height)))
    column = jnp.minimum(x.astype(jnp.int32), jnp.maximum(width - 2, 0))
    row = jnp.minimum(y.astype(jnp.int32), jnp.maximum(height - 2, 0))
    corner = start + channels * (row * width + column)
    right, down = (
        channels * jnp.minimum(width - 1, 1),
        channels * width * jnp.minimum(height - 1, 1),
    )

    def read(index: Array) -> Array:
        found = values.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)
        return found.astype(x.dtype)

    def along(index: Array) -> Array:
        first = read(index)
        return first + (x - column.astype(x.dtype)) * (read(index + right) - first)

    upper = along(corner)
    return upper + (y - row.astype(y.dtype)) * (along(corner + down) - upper)


def sample(image: Shaped[Array, "height width ..."], points: Float[Array, "*n 2"]) -> Array:
    """Read an image at sub-pixel points, by bilinear interpolation.

    Args:
        image: (height, width), or (height, width, channels). Its edges repeat beyond it.
        points: (x, y) in pixels, with (0, 0) at the centre of the top-left pixel.

    Returns:
        Floats of shape (*n,), or (*n, channels).

    Examples:
        >>> image = jnp.array([[0.0, 1.0], [2.0, 3.0]])
        >>> fp.core.sample(image, jnp.array([[0.5, 0.0], [0.5, 0.5]])).tolist()
        [0.5, 1.5]
    """
    values, shape = jnp.ravel(image), (image.shape[0], image.shape[1])
    x, y = points[..., 0], points[..., 1]
    if image.ndim == 2:
        return _bilinear(values, x, y, shape)
    channels = image.shape[2]
    return jnp.stack([_bilinear(values, x, y, shape, i, channels) for i in range(channels)], -1)


def sample_pyramid(
    levels: Pyramid, frame: Frame, axes: Float[Array, "2 p"], spacing: float
) -> Float[Array, "p p"]:
    """Sample a pyramid trilinearly on the grid of x and y `axes`, given in `frame`'s units.

    It blends the two levels nearest to the grid's `spacing`, so it changes smoothly with the scale.
    """
    x, y = frame.place(axes[0][None], axes[1][:, None])
    last = len(levels.shapes) - 1
    # Half an octave sharper than the spacing, because bilinear sampling blurs by itself.
    depth = jnp.clip(jnp.log2(frame.step * spacing) - 0.5, 0, last)
    finer = jnp.minimum(jnp.floor(depth), last - 1)

    def at(level: Float[Array, ""]) -> Array:
        index, zoom = level.astype(jnp.int32), jnp.exp2(-level)
        start = jnp.asarray(levels.starts, jnp.int32)[index]
        height, width = jnp.asarray(levels.shapes, jnp.int32)[index]
        here = (x + 0.5) * zoom - 0.5, (y + 0.5) * zoom - 0.5
        return _bilinear(levels.pixels, *here, (height, width), start)

    fine, coarse = at(finer), at(finer + 1)
    return fine + (depth - finer) * (coarse - fine)


def pixel_grid(height: int, width: int) -> Float[np.ndarray, "height width 2"]:
    """The (x, y) of every pixel."""
    return np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1).astype(np.float32)


def crop_axes(pixels: int, span: float) -> Float[np.ndarray, "2 p"]:
    """The x and y coordinates of `pixels` evenly spaced samples across `span`, centred on zero."""
    return np.tile((np.arange(pixels) - (pixels - 1) / 2) * (span / pixels), (2, 1))


def crop(levels: Pyramid, frame: Frame, *, pixels: int, span: float) -> Float[Array, "p p"]:
    """A square of `pixels` a side that covers `span` units of `frame`."""
    axes = jnp.asarray(crop_axes(pixels, span), frame.step.dtype)
    return sample_pyramid(levels, frame, axes, span / pixels)


def blur(image: Float[Array, "height width"], sigma: Array | float) -> Float[Array, "height width"]:
    """Gaussian blur, renormalised at the borders."""

    def weights(length: int) -> Array:
        positions = jnp.arange(length, dtype=image.dtype)
        distance = positions[:, None] - positions[None]
        return jax.nn.softmax(-0.5 * (distance / sigma) ** 2, axis=1)

    return weights(image.shape[0]) @ image @ weights(image.shape[1]).T


def to_gray(image: Float[Array, "*batch 3"]) -> Float[Array, "*batch"]:
    """Convert RGB to gray, as the ITU-R BT.601 luma 0.299 R + 0.587 G + 0.114 B.

    Args:
        image: RGB values, with the channels last.

    Returns:
        Gray values in the same range.
    """
    return 0.299 * image[..., 0] + 0.587 * image[..., 1] + 0.114 * image[..., 2]
