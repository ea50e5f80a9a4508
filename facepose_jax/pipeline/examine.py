"""Photos and videos to located, described faces, with a status for each."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from os import PathLike

from PIL import Image

from facepose_jax.io.images import Photo, UnreadablePhotoError, open_photo
from facepose_jax.io.video import is_video
from facepose_jax.pipeline.files import default_recognizer
from facepose_jax.pipeline.recognizer import Recognizer
from facepose_jax.pipeline.results import Result, results_of
from facepose_jax.pipeline.stills import BATCH, faces_in
from facepose_jax.pipeline.videos import covering_views, examine_video

MOST_FACES = 100
_PIXELS_PER_BATCH = 100_000_000


def _decode(photos: Iterable[Photo]) -> Iterator[list[tuple[Photo, Image.Image | str]]]:
    """Batches of photos, each with its image or the reason that it has none."""
    batch: list[tuple[Photo, Image.Image | str]] = []
    pixels = 0
    for photo in photos:
        try:
            image = open_photo(photo)
            pixels += image.width * image.height
            batch.append((photo, image))
        except UnreadablePhotoError as error:
            batch.append((photo, str(error)))
        if len(batch) == BATCH or pixels > _PIXELS_PER_BATCH:
            yield batch
            batch, pixels = [], 0
    if batch:
        yield batch


def _examine_photos(
    photos: Iterable[Photo], recognizer: Recognizer, most: int, smallest: float | None
) -> Iterator[Result]:
    batch = 0
    for decoded in _decode(photos):
        # One size for the whole run, since each costs a compilation.
        batch = batch or (BATCH if len(decoded) == BATCH else 1)
        images = [image for _, image in decoded if not isinstance(image, str)]
        found = iter(faces_in(recognizer, images, batch, most, smallest))
        for photo, image in decoded:
            if isinstance(image, str):
                yield Result(photo, "unreadable", error=image)
            else:
                yield from results_of(photo, next(found))


def examine(
    photos: Iterable[Photo],
    *,
    recognizer: Recognizer | None = None,
    max_faces: int = 1,
    smallest_face: float | None = None,
) -> Iterator[Result]:
    """Locate and describe faces, yielding one result per face, or one for a photo with none.

    Args:
        photos: paths, files' bytes, PIL images or arrays. Results keep their order. The path of a
            video stands for its frames, through which the faces are tracked.
        recognizer: the shipped one by default.
        max_faces: the most faces to take from one photo, likeliest first.
        smallest_face: a width in pixels. By default a tenth of the shorter side, and at least 29.
    """
    shape: tuple[int, ...] = getattr(photos, "shape", ())
    one_array = len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)
    if one_array or isinstance(photos, str | bytes | PathLike | Image.Image):
        raise TypeError("expected several photos; put a single one in a list")
    if not 1 <= max_faces <= MOST_FACES:
        raise ValueError(f"max_faces must be from 1 to {MOST_FACES}, got {max_faces}")
    settings = recognizer or default_recognizer(), max_faces, smallest_face
    for moving, run in groupby(photos, is_video):
        if moving:
            for video in filter(is_video, run):
                yield from examine_video(video, *settings)
        else:
            yield from _examine_photos(run, *settings)


def examine_views(
    paths: Iterable[PathLike[str]], recognizer: Recognizer, smallest_face: float | None
) -> Iterator[list[Result]]:
    """For each of distinct files: a photo's result, or the frames that cover a video's poses."""
    results = examine(paths, recognizer=recognizer, smallest_face=smallest_face)
    return (covering_views(own) for _, own in groupby(results, lambda result: result.photo))
