"""Photos and videos to located, described faces, with a status for each."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, groupby
from os import PathLike
from pathlib import Path

from PIL import Image

from facepose_jax.graph.matching import check_smallest_face
from facepose_jax.io.images import Photo, UnreadablePhotoError, open_photo
from facepose_jax.io.video import is_video
from facepose_jax.pipeline.covering import covering_views
from facepose_jax.pipeline.files import default_recognizer
from facepose_jax.pipeline.recognizer import Recognizer
from facepose_jax.pipeline.results import Result, results_of
from facepose_jax.pipeline.stills import faces_in
from facepose_jax.pipeline.threads import in_threads
from facepose_jax.pipeline.videos import examine_video

MOST_FACES = 100
Progress = Callable[[list[Path]], Iterable[Path]]
Decoded = Image.Image | UnreadablePhotoError


def _taken(photo: Photo) -> tuple[Photo, Decoded | None]:
    """Files wait for a thread. The caller may next reuse an array, or close an image."""
    try:
        return photo, None if isinstance(photo, str | bytes | PathLike) else open_photo(photo)
    except UnreadablePhotoError as error:
        return photo, error


def _examine_photo(
    recognizer: Recognizer, most: int, smallest: float | None, taken: tuple[Photo, Decoded | None]
) -> list[Result]:
    photo, image = taken
    try:
        if isinstance(image, UnreadablePhotoError):
            raise image
        seen = faces_in(recognizer, image or open_photo(photo), most, smallest)
    except UnreadablePhotoError as error:
        return [Result(photo, "unreadable", error=str(error))]
    return results_of(photo, sorted(seen, key=lambda one: one.location.box.tolist()))


def _examine(
    photos: Iterable[Photo], recognizer: Recognizer, most: int, smallest: float | None
) -> Iterator[Result]:
    for moving, run in groupby(photos, is_video):
        if moving:
            for video in filter(is_video, run):
                yield from examine_video(video, recognizer, most, smallest)
        else:
            one = partial(_examine_photo, recognizer, most, smallest)
            yield from chain.from_iterable(in_threads(one, map(_taken, run)))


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
        max_faces: how many of a photo's likeliest faces to take. They come from left to right.
        smallest_face: a width in pixels. By default a tenth of the shorter side, and at least 29.
    """
    shape: tuple[int, ...] = getattr(photos, "shape", ())
    one_array = len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)
    if one_array or isinstance(photos, str | bytes | PathLike | Image.Image):
        raise TypeError("expected several photos; put a single one in a list")
    if not 1 <= max_faces <= MOST_FACES:
        raise ValueError(f"max_faces must be from 1 to {MOST_FACES}, got {max_faces}")
    check_smallest_face(smallest_face)
    return _examine(photos, recognizer or default_recognizer(), max_faces, smallest_face)


def labelled_views(
    name_of: Mapping[Path, str],
    recognizer: Recognizer,
    smallest_face: float | None,
    progress: Progress,
    *,
    alone: bool = False,
) -> Iterator[tuple[str, Result]]:
    """With its file's name: each photo's result, and the frames that cover each video's poses.

    If the person must be `alone`, a file that shows several faces is a failure.
    """
    paths = list(name_of)
    results = examine(
        progress(paths), recognizer=recognizer, max_faces=1 + alone, smallest_face=smallest_face
    )
    for (_, own), path in zip(groupby(results, lambda result: result.photo), paths, strict=True):
        yield from ((name_of[path], view) for view in covering_views(own))
