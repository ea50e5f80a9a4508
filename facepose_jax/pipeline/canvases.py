"""Cuts photos of any size down to the few array shapes that the jitted functions see."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from facepose_jax.core.placement import Placement
from facepose_jax.graph import Location
from facepose_jax.graph.matching import search_zoom
from facepose_jax.io.images import UnreadablePhotoError

MOST_SEARCHED = 2**25
_SIDES = (288, 384, 512)
_WINDOW = 320
_WIDEST_FACE_IN_WINDOW = 112


class Canvas(NamedTuple):
    """Part of a photo, reduced, at the top left of an array that its edges are repeated to fill.

    Attributes:
        extent: the (width, height) that is really the photo.
        corner: the photo's pixel at the top left.
        step: the photo's pixels per pixel here, in x and y.
    """

    pixels: np.ndarray
    extent: np.ndarray
    corner: np.ndarray
    step: np.ndarray

    def to_photo(self, points: Any) -> Any:
        """Pixels here to pixels of the photo."""
        return (points + 0.5) * self.step - 0.5 + self.corner

    def placement_in_photo(self, here: Placement) -> Placement:
        """A placement here as one in the photo."""
        return Placement(here.pose, self.to_photo(here.centre), here.size * self.step[0])

    def location_in_photo(self, here: Location) -> Location:
        """A location here as one in the photo."""
        return replace(
            here,
            placement=self.placement_in_photo(here.placement),
            landmarks=self.to_photo(here.landmarks),
            box=self.to_photo(here.box.reshape(2, 2)).ravel(),
        )

    def _inverse(self) -> "Canvas":
        return self._replace(corner=-self.corner / self.step, step=1 / self.step)

    def placement_here(self, in_photo: Placement) -> Placement:
        """A placement in the photo as one here."""
        return self._inverse().placement_in_photo(in_photo)

    def location_here(self, in_photo: Location) -> Location:
        """A location in the photo as one here."""
        return self._inverse().location_in_photo(in_photo)


def _canvas(image: Image.Image, shape: tuple[int, int], corner: tuple, step: tuple) -> Canvas:
    padding = (0, shape[0] - image.height), (0, shape[1] - image.width)
    numbers = np.array([image.size, corner, step], np.float32)
    return Canvas(np.pad(np.asarray(image), padding, "edge"), *numbers)


def _bucket(length: int) -> int:
    return next((side for side in _SIDES if length <= side), 2 ** math.ceil(math.log2(length)))


def thumbnail(photo: Image.Image, smallest_face: float | None) -> Canvas:
    """The whole photo at the scale that the search needs."""
    zoom = search_zoom(photo.height, photo.width, smallest_face)
    width, height = (max(1, round(zoom * length)) for length in photo.size)
    if _bucket(width) * _bucket(height) > MOST_SEARCHED:
        raise UnreadablePhotoError(
            f"at {photo.width}x{photo.height}, faces this small take a search of over "
            f"{MOST_SEARCHED:,} pixels; crop the photo, or look for larger faces"
        )
    small = photo.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=3)
    step = photo.width / width, photo.height / height
    return _canvas(small, (_bucket(height), _bucket(width)), (0, 0), step)


def window(photo: Image.Image, around: Placement) -> Canvas:
    """The surroundings of one face, at full resolution or a whole fraction of it."""
    factor = max(1, math.ceil(around.size / _WIDEST_FACE_IN_WINDOW))
    x, y = np.clip(around.centre, 0, np.array(photo.size) - 1).astype(int).tolist()
    reach = factor * _WINDOW // 2
    box = (
        max(0, x - reach),
        max(0, y - reach),
        min(photo.width, x + reach),
        min(photo.height, y + reach),
    )
    return _canvas(photo.reduce(factor, box), (_WINDOW, _WINDOW), box[:2], (factor, factor))
