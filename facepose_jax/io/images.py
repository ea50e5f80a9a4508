"""Photos as users have them, to upright 8-bit gray."""

import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np
import pillow_heif
from jaxtyping import Array, Float
from PIL import ExifTags, Image, ImageOps

from facepose_jax.io.atomic import replacing

Photo = str | PathLike[str] | bytes | Image.Image | np.ndarray | Array
# Pillow itself refuses past about 179 million pixels, but only warns from half of that.
MOST_PIXELS = 120_000_000
# Decoding takes up to ten bytes a pixel, which the allocator then keeps for the thread that did it.
# So one thread decodes all photos larger than this.
_LARGE, _large_decoder = 16_000_000, ThreadPoolExecutor(1)
_ORIENTATION = ExifTags.Base.Orientation
_register_heic = cache(pillow_heif.register_heif_opener)


class UnreadablePhotoError(ValueError):
    """The input is not a photo that can be read."""


def _from_array(array: np.ndarray) -> Image.Image:
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))):
        raise ValueError(
            f"expected (height, width), or that and 1, 3 or 4 channels, got {array.shape}"
        )
    _check_size(array.shape[1], array.shape[0])
    if array.dtype.kind == "f":
        if not np.isfinite(array).all():
            raise ValueError("the image holds NaN or infinity")
        # Resampling overshoots a little, so only a plainly different range is refused.
        if array.min() < -0.5 or array.max() > 1.5:
            raise ValueError(
                f"float images must be in [0, 1], got {array.min():g} to {array.max():g}"
            )
        array = np.multiply(array, 255, dtype=np.float32)
        array = array.clip(0, 255, out=array).round(out=array).astype(np.uint8)
    elif array.dtype.kind == "u" and array.itemsize == 2:
        array = np.round(np.arange(2**16) / 257).astype(np.uint8)[array]
    elif array.dtype != np.uint8:
        raise ValueError(f"expected uint8, uint16 or float pixels, got {array.dtype}")
    return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)


def _check_size(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise ValueError(f"{width}x{height} is over the limit of {MOST_PIXELS:,} pixels")


def _eight_bits(image: Image.Image, mode: str) -> Image.Image:
    if image.mode == "LAB":
        image = image.getchannel("L")
    # Pillow's own conversion of these clips instead of scaling. Plain "I" may hold 8 bits or 16.
    elif image.mode.startswith("I") and (image.mode != "I" or np.asarray(image).max() > 255):
        image = _from_array(np.asarray(image).clip(0, 65535).astype(np.uint16))
    elif image.mode == "F":
        image = _from_array(np.asarray(image))
    if not image.has_transparency_data:
        return image.convert(mode)
    image, paper = image.convert(f"{mode}A"), Image.new(mode, image.size, "white")
    paper.paste(image, mask=image)
    return paper


def _upright(image: Image.Image, mode: str) -> Image.Image:
    _check_size(*image.size)
    if image.width * image.height > _LARGE:
        plain = _large_decoder.submit(_eight_bits, image, mode).result()
    else:
        plain = _eight_bits(image, mode)
    # Turning the small copy saves memory, and a damaged EXIF block counts as upright.
    plain.info, orientation = {}, 1
    with suppress(Exception):
        orientation = image.getexif()[_ORIENTATION]
    if orientation != 1:
        plain.getexif()[_ORIENTATION] = orientation
        ImageOps.exif_transpose(plain, in_place=True)
    return plain


def open_photo(photo: Photo, *, mode: Literal["L", "RGB"] = "L") -> Image.Image:
    """An upright image, gray by default, from a path, a file's bytes, a PIL image or an array.

    Raises:
        UnreadablePhotoError: with the cause.
    """
    try:
        if isinstance(photo, Image.Image):
            return _upright(photo, mode)
        if isinstance(photo, str | PathLike | bytes):
            _register_heic()
            with Image.open(io.BytesIO(photo) if isinstance(photo, bytes) else photo) as image:
                return _upright(image, mode)
        return _upright(_from_array(np.asarray(photo)), mode)
    except IsADirectoryError as error:
        raise UnreadablePhotoError("a folder with no photos in it") from error
    except Image.UnidentifiedImageError as error:
        raise UnreadablePhotoError("not an image in a known format") from error
    # Decoders raise many types on damaged files, and one bad file must not stop a batch.
    except Exception as error:
        raise UnreadablePhotoError(str(error)) from error


def read_image(photo: Photo, *, colour: bool = False) -> Float[np.ndarray, "height width *rgb"]:
    """Read a photo as the array that the core functions take.

    Args:
        photo: a path, a file's bytes, a PIL image or an array.
        colour: whether to keep it as RGB.

    Returns:
        Float32 values in [0, 1], upright as the EXIF tag says: (height, width), or with three
        channels last.

    Raises:
        ValueError: with the cause, if it cannot be read.

    Examples:
        >>> fp.read_image("who.jpg").shape, fp.read_image("who.jpg", colour=True).shape
        ((216, 288), (216, 288, 3))
    """
    return np.asarray(open_photo(photo, mode="RGB" if colour else "L"), np.float32) / 255


def write_image(path: Path, image: Float[np.ndarray, "height width"]) -> None:
    """Write values in [0, 1] in the format that the suffix names, all or nothing."""
    with replacing(path) as draft:
        _from_array(image).save(draft)
