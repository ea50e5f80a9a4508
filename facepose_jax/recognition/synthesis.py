"""A photo to a mugshot of the same person from the other view."""

from typing import Literal, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from facepose_jax.detection import SearchOptions
from facepose_jax.detection.canvases import window
from facepose_jax.features import upright_angles
from facepose_jax.graph import FaceShape, Location
from facepose_jax.graph.canvas import Canvas
from facepose_jax.io.images import Photo, UnreadablePhotoError, open_photo
from facepose_jax.io.video import is_video
from facepose_jax.profile import Synthesizer, mugshot
from facepose_jax.profile.crops import facing
from facepose_jax.recognition.defaults import default_recognizer, profile_parts
from facepose_jax.runtime.compiled import kept_jit

Side = Literal["left", "right"]
# The networks saw frontal faces and full profiles. Between these azimuths neither suits.
_MOST_FRONTAL, _LEAST_PROFILE = 30, 50


class Synthesis(NamedTuple):
    """A synthesized mugshot.

    Attributes:
        image: gray values in [0, 1].
        view: which view it shows.
    """

    image: Float[np.ndarray, "64 64"]
    view: Literal["frontal", "profile"]


_angles = kept_jit(upright_angles)


@kept_jit
def _other_view(
    network: Synthesizer, shape: FaceShape, canvas: Canvas, location: Location, towards: Array
) -> Array:
    """`towards` is 1 for a profile that looks to the image's right, and -1 to its left."""
    source = mugshot(shape, canvas.image, canvas.location_here(location))
    result = network(jnp.where(facing(location) == towards, source, source[:, ::-1]))
    return jnp.where(towards > 0, result, result[:, ::-1])


def synthesize(photo: Photo, *, side: Side | None = None) -> Synthesis:
    """Synthesize a profile from a frontal photo, or a frontal view from a profile, by its pose.

    Args:
        photo: as for `examine`, but not a video.
        side: the edge of the image that a synthesized profile looks to; "right" by default.

    Returns:
        A gray 64x64 mugshot, which is the network's mean guess, and the view that it shows.

    Raises:
        ValueError: if the photo is unreadable, has no face, or shows a three-quarter view.
    """
    if side not in (None, "left", "right"):
        raise ValueError(f'the side must be "left" or "right", got {side!r}')
    if is_video(photo):
        raise UnreadablePhotoError("expected a photo, got a video")
    image, recognizer, parts = open_photo(photo), default_recognizer(), profile_parts()
    if not (seen := recognizer.locator.locate(recognizer.graph, image, SearchOptions())):
        raise ValueError("no face was found")
    location, azimuth = seen[0].location, np.degrees(_angles(seen[0].location))[0]
    if _MOST_FRONTAL < abs(azimuth) < _LEAST_PROFILE:
        raise ValueError(
            f"the face is turned by {abs(azimuth):.0f}°; it must be frontal (up to "
            f"{_MOST_FRONTAL}°) or in profile (from {_LEAST_PROFILE}°)"
        )
    if abs(azimuth) <= _MOST_FRONTAL:
        network, towards = parts.to_profile, -1 if side == "left" else 1
    else:
        network, towards = parts.to_frontal, int(np.sign(azimuth))
    canvas = window(image, location.placement)
    result = _other_view(network, recognizer.graph.shape, canvas, location, np.int32(towards))
    return Synthesis(np.asarray(result), network.target)
