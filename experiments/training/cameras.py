"""Simulated cameras and rooms, each of which marks all its photos in the same way."""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageFilter

# Each takes a gray photo and how many pixels wide its face is.
Camera = Callable[[Image.Image, float], Image.Image]


def _small(photo: Image.Image, face: float) -> Image.Image:
    size = [round(side * 38 / face) for side in photo.size]
    photo.resize(size, Image.Resampling.BILINEAR).save(file := io.BytesIO(), "JPEG", quality=50)
    return Image.open(file)


def _lit_from_the_side(photo: Image.Image, _: float) -> Image.Image:
    y, x = np.ogrid[-1 : 1 : photo.height * 1j, -1 : 1 : photo.width * 1j]
    light = (np.asarray(photo) / 255) ** 1.8 * np.exp(1.5 * x - y)
    return Image.fromarray(np.uint8(255 * light.clip(0, 1)))


def _dim(photo: Image.Image, face: float) -> Image.Image:
    pixels = np.asarray(photo)
    grain = np.random.default_rng(int(pixels.sum())).normal(0, face / 13, pixels.shape)
    return Image.fromarray(np.uint8((0.4 * pixels + grain).clip(0, 255)))


CAMERAS: dict[str, Camera] = {
    "plain": lambda photo, _: photo,
    "small": _small,
    "blurred": lambda photo, face: photo.filter(ImageFilter.GaussianBlur(face / 45)),
    "sharpened": lambda photo, face: photo.filter(ImageFilter.UnsharpMask(face / 30, 200, 0)),
    "side light": _lit_from_the_side,
    "dim": _dim,
}
