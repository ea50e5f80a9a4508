"""Cuts photos of any size down to the few array shapes that the jitted functions see."""

import math
from typing import Any

import numpy as np
from PIL import Image

from facepose_jax.core.placement import Placement
from facepose_jax.features import Crop
from facepose_jax.graph.canvas import Canvas
from facepose_jax.graph.locating import thumbnail_shape
from facepose_jax.io.images import UnreadablePhotoError

MOST_SEARCHED = 2**25
_SIDES = (288, 384, 512, 768, 1024, 1536, 2048, 2304, 3072)
_WINDOW = 320
_WIDEST_FACE_IN_WINDOW = 112


def in_mode(photo: Image.Image, *, colour: bool) -> Image.Image:
    """The photo as RGB or as gray, without a copy if it is that already."""
    mode = "RGB" if colour else "L"
    return photo if photo.mode == mode else photo.convert(mode)


def _canvas(
    image: Image.Image | np.ndarray, shape: tuple[int, ...], corner: Any, step: Any
) -> Canvas:
    """`image` at the top left of an array of `shape`, with its edges repeated."""
    source = np.asarray(image)
    pixels, (height, width) = np.empty(shape + source.shape[2:], np.uint8), source.shape[:2]
    pixels[:height, :width] = source
    pixels[:height, width:] = source[:, -1:]
    pixels[height:] = pixels[height - 1]
    return Canvas(pixels, *np.array([(width, height), corner, step], np.float32))


def _bucket(length: int) -> int:
    return next((side for side in _SIDES if length <= side), 2 ** math.ceil(math.log2(length)))


def thumbnail(photo: Image.Image, smallest_face: float | None) -> Canvas:
    """The whole photo at the scale that the search needs."""
    height, width = thumbnail_shape(photo.height, photo.width, smallest_face)
    if _bucket(width) * _bucket(height) > MOST_SEARCHED:
        raise UnreadablePhotoError(
            f"at {photo.width}x{photo.height}, faces this small take a search of over "
            f"{MOST_SEARCHED:,} pixels; crop the photo, or look for larger faces"
        )
    small = photo.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=3)
    step = photo.width / width, photo.height / height
    return _canvas(small, (_bucket(height), _bucket(width)), (0, 0), step)


def halved(whole: Canvas) -> Canvas:
    """A thumbnail at half its resolution."""
    pixels = np.asarray(Image.fromarray(whole.pixels).reduce(2))
    return Canvas(pixels, whole.extent / 2, whole.corner, whole.step * 2)


def turned(whole: Canvas, turns: int) -> Canvas:
    """A thumbnail as that of its photo after some anticlockwise quarter turns."""
    if not turns:
        return whole
    width, height = whole.extent.astype(int)
    order = slice(None, None, -1 if turns % 2 else 1)
    pixels = np.rot90(whole.pixels[:height, :width], turns)
    return _canvas(pixels, whole.pixels.shape[order], (0, 0), whole.step[order])


def window(
    photo: Image.Image, around: Placement, crop: Crop | None = None, *, colour: bool = False
) -> Canvas:
    """The surroundings of one face, at full resolution or a whole fraction of it.

    They are as sharp and as wide as `crop` needs at any roll, or else as the graph does.
    """
    if crop is None:
        factor, side = math.ceil(around.size / _WIDEST_FACE_IN_WINDOW), _WINDOW
    else:
        factor, side = int(around.size * crop.span / crop.pixels), 2 * (3 * crop.pixels // 2 + 4)
    factor = min(max(1, factor), max(photo.size))
    x, y = np.clip(around.centre, 0, np.array(photo.size) - 1).astype(int).tolist()
    reach = factor * side // 2
    box = (
        max(0, x - reach),
        max(0, y - reach),
        min(photo.width, x + reach),
        min(photo.height, y + reach),
    )
    reduced = in_mode(photo.reduce(factor, box), colour=colour)
    # A last row or column may stand for fewer pixels than the others.
    extent = np.subtract(box[2:], box[:2], dtype=np.float32) / factor
    canvas = _canvas(reduced, (side, side), box[:2], (factor, factor))
    if crop is not None and crop.black_border:
        canvas.pixels[reduced.height :] = canvas.pixels[:, reduced.width :] = 0
    return canvas._replace(extent=extent)
