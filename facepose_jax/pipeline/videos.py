"""Follows faces through a video."""

from collections.abc import Iterable, Iterator
from os import PathLike

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from PIL import Image

from facepose_jax.core.face import Face
from facepose_jax.core.placement import Placement
from facepose_jax.features import Extractor
from facepose_jax.graph import FaceGraph, Location, track
from facepose_jax.io.images import UnreadablePhotoError
from facepose_jax.io.video import read_frames
from facepose_jax.pipeline.canvases import window
from facepose_jax.pipeline.compiled import kept_jit
from facepose_jax.pipeline.recognizer import Recognizer
from facepose_jax.pipeline.results import Result, Sighting, results_of
from facepose_jax.pipeline.stills import distinct_faces, faces_in

# A face under this confidence is searched for anew, or the graph could cling to a look-alike spot.
SURE = 0.9
_FRAMES_PER_SEARCH = 8


@kept_jit
def _track(
    graph: FaceGraph, describer: Extractor, pixels: Array, extent: Array, previous: Placement
) -> tuple[Location, Face]:
    image = pixels.astype(jnp.float32) / 255
    location = track(graph, image, previous, extent=extent)
    return location, describer(image, location)


def _follow(recognizer: Recognizer, image: Image.Image, last: Sighting) -> Sighting:
    canvas = window(image, last.location.placement)
    previous = canvas.placement_here(last.location.placement)
    done = _track(recognizer.graph, recognizer.describer, canvas.pixels, canvas.extent, previous)
    location, face = jax.tree.map(np.asarray, done)
    return Sighting(canvas.location_in_photo(location), face)


def _sure(faces: Iterable[Sighting]) -> Iterator[Sighting]:
    return (seen for seen in faces if seen.location.confidence >= SURE)


def follow_faces(
    frames: Iterable[Image.Image], recognizer: Recognizer, most: int, smallest: float | None
) -> Iterator[list[Sighting]]:
    """The faces in each gray frame: those tracked from the last one, then any new ones.

    It searches afresh when a face is lost or in doubt, and every few frames while there is room.
    """
    faces: list[Sighting] = []
    for index, image in enumerate(frames):
        before = len(faces)
        faces = distinct_faces(_sure(_follow(recognizer, image, last) for last in _sure(faces)))
        room = len(faces) < most and index % _FRAMES_PER_SEARCH == 0
        if room or not faces or len(faces) < before:
            fresh = faces_in(recognizer, image, most, smallest)
            faces = distinct_faces(faces + fresh)[:most]
        yield faces


def examine_video(
    path: str | PathLike[str], recognizer: Recognizer, most: int, smallest: float | None
) -> Iterator[Result]:
    """The results for each frame, then one that is "unreadable" if the file breaks off."""
    frame = 0
    try:
        for faces in follow_faces(read_frames(path), recognizer, most, smallest):
            yield from results_of(path, faces, frame)
            frame += 1
    except UnreadablePhotoError as error:
        yield Result(path, "unreadable", error=str(error), frame=frame)
