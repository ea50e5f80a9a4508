"""Photos and videos to located, described faces, with a status for each."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, groupby
from os import PathLike

from PIL import Image

from facepose_jax.io.images import Photo, UnreadablePhotoError, open_photo
from facepose_jax.io.video import is_video
from facepose_jax.pipeline.batches import in_threads
from facepose_jax.pipeline.files import default_recognizer
from facepose_jax.pipeline.recognizer import Recognizer
from facepose_jax.pipeline.results import Result, results_of
from facepose_jax.pipeline.stills import faces_in
from facepose_jax.pipeline.videos import covering_views, examine_video

MOST_FACES = 100


Decoded = Image.Image | UnreadablePhotoError


def _decoded(photo: Photo) -> Decoded:
    try:
        return open_photo(photo)
    except UnreadablePhotoError as error:
        return error


def _taken(photo: Photo) -> tuple[Photo, Decoded | None]:
    """Files wait for a thread. The caller may next reuse an array, or close an image."""
    return photo, None if isinstance(photo, str | bytes | PathLike) else _decoded(photo)


def _examine_photo(
    recognizer: Recognizer, most: int, smallest: float | None, taken: tuple[Photo, Decoded | None]
) -> list[Result]:
    photo, image = taken
    image = _decoded(photo) if image is None else image
    if isinstance(image, UnreadablePhotoError):
        return [Result(photo, "unreadable", error=str(image))]
    return results_of(photo, faces_in(recognizer, image, most, smallest))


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
            yield from chain.from_iterable(
                in_threads(partial(_examine_photo, *settings), map(_taken, run))
            )


def examine_views(
    paths: Iterable[PathLike[str]], recognizer: Recognizer, smallest_face: float | None
) -> Iterator[list[Result]]:
    """For each of distinct files: a photo's result, or the frames that cover a video's poses."""
    results = examine(paths, recognizer=recognizer, smallest_face=smallest_face)
    return (covering_views(own) for _, own in groupby(results, lambda result: result.photo))
