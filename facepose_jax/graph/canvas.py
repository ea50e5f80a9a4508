"""A reduced or cut-out part of a photo, with the map between its pixels and the photo's."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.placement import Placement
from facepose_jax.graph.shape import Location


class Canvas(NamedTuple):
    """Part of a photo at the top left of an array, whose rest may be padding.

    Attributes:
        pixels: floats in [0, 1], or uint8.
        extent: the (width, height) that is really the photo.
        corner: the photo's pixel at the top left.
        step: the photo's pixels per pixel here, in x and y.
    """

    pixels: Any
    extent: Any
    corner: Any
    step: Any

    @classmethod
    def of(cls, pixels: Array, photo_shape: tuple[int, ...]) -> "Canvas":
        """A whole photo of `photo_shape`, which was resized to `pixels`."""
        extent, full = (jnp.array(x[1::-1], pixels.dtype) for x in (pixels.shape, photo_shape))
        return cls(pixels, extent, jnp.zeros_like(extent), full / extent)

    @property
    def image(self) -> Float[Array, "height width *channels"]:
        """The pixels as floats in [0, 1]."""
        as_bytes = self.pixels.dtype == jnp.uint8
        return self.pixels.astype(jnp.float32) / 255 if as_bytes else self.pixels

    def to_photo(self, points: Float[Array, "*n 2"]) -> Float[Array, "*n 2"]:
        """Pixels here as pixels of the photo."""
        step, corner = (jnp.broadcast_to(x, points.shape) for x in (self.step, self.corner))
        return points * step + ((step - 1) / 2 + corner)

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

    def points_here(self, in_photo: Float[Array, "*n 2"]) -> Float[Array, "*n 2"]:
        """Pixels of the photo as pixels here."""
        return self._inverse().to_photo(in_photo)

    def placement_here(self, in_photo: Placement) -> Placement:
        """A placement in the photo as one here."""
        return self._inverse().placement_in_photo(in_photo)

    def location_here(self, in_photo: Location) -> Location:
        """A location in the photo as one here."""
        return self._inverse().location_in_photo(in_photo)
