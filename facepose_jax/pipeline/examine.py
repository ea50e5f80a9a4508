"""Photos to located, described faces, in batches and with a status for each."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from PIL import Image

from facepose_jax.core.face import Face
from facepose_jax.core.placement import Placement
from facepose_jax.core.trees import stack
from facepose_jax.features import describe
from facepose_jax.graph import FaceGraph, Location, refine, search
from facepose_jax.graph.matching import same_face
from facepose_jax.io.images import Photo, UnreadablePhotoError, open_photo
from facepose_jax.pipeline.canvases import thumbnail, window
from facepose_jax.pipeline.files import default_recognizer
from facepose_jax.pipeline.recognizer import Recognizer

BATCH = 16
MOST_FACES = 100
_PIXELS_PER_BATCH = 100_000_000


class Candidate(NamedTuple):
    """An enrolled person and their score, from -1 to 1."""

    name: str
    score: float


@dataclass(frozen=True)
class Result:
    """One face in a photo, or why the photo has none.

    Attributes:
        photo: the input, as it was given.
        error: the cause, if the status is "unreadable".
        location: in pixels of the upright, full-size photo, if the status is "ok".
        face: the features, if the status is "ok".
        match: from `identify`: the best candidate's name, or None for a stranger.
        candidates: from `identify`: the best people, best first.
    """

    photo: Photo
    status: Literal["ok", "no_face", "unreadable"]
    error: str | None = None
    location: Location | None = None
    face: Face | None = None
    match: str | None = None
    candidates: tuple[Candidate, ...] = ()


@partial(jax.jit, static_argnames="faces")
def _search(graph: FaceGraph, pixels: Array, extents: Array, *, faces: int) -> Any:
    def one(pixels: Array, extent: Array) -> tuple[Placement, Array]:
        return search(graph, pixels.astype(jnp.float32) / 255, faces=faces, extent=extent)

    return jax.vmap(one)(pixels, extents)


@jax.jit
@partial(jax.vmap, in_axes=(None, 0, 0, 0, 0))
def _finish(
    recognizer: Recognizer, pixels: Array, extent: Array, start: Placement, odds: Array
) -> tuple[Location, Face]:
    image = pixels.astype(jnp.float32) / 255
    location = refine(recognizer.graph, image, start, odds=odds, extent=extent)
    return location, describe(recognizer.describer, image, location)


def in_batches(function: Callable[..., Any], rows: Sequence[tuple], batch: int) -> list[Any]:
    """Call a batched function on rows of arguments, always `batch` at a time, for NumPy results."""
    results = []
    for start in range(0, len(rows), batch):
        part = list(rows[start : start + batch])
        stacked = stack(part + [part[0]] * (batch - len(part)))
        leaves, tree = jax.tree.flatten(jax.device_get(function(*stacked)))
        results += [
            jax.tree.unflatten(tree, [leaf[i] for leaf in leaves]) for i in range(len(part))
        ]
    return results


def _faces_in(
    recognizer: Recognizer,
    images: list[Image.Image],
    batch: int,
    faces: int,
    smallest: float | None,
) -> list[list[tuple[Location, Face]]]:
    """Search thumbnails, then finish each candidate in a window of the full photo."""
    thumbnails = [thumbnail(image, smallest) for image in images]
    owners, windows, rows = [], [], []
    for shape in {canvas.pixels.shape for canvas in thumbnails}:
        alike = [i for i, canvas in enumerate(thumbnails) if canvas.pixels.shape == shape]
        # Large canvases gain nothing from batching, and would multiply its memory.
        together = batch if shape[0] * shape[1] <= 512 * 512 else 1
        run = partial(_search, recognizer.graph, faces=faces)
        for i, (rough, odds) in zip(
            alike, in_batches(run, [thumbnails[i][:2] for i in alike], together), strict=True
        ):
            for face in np.flatnonzero(np.isfinite(odds)):
                start = Placement(rough.pose[face], rough.centre[face], rough.size[face])
                start = thumbnails[i].placement_in_photo(start)
                canvas = window(images[i], start)
                owners.append(i)
                windows.append(canvas)
                rows.append(
                    (canvas.pixels, canvas.extent, canvas.placement_here(start), odds[face])
                )

    found: list[list[tuple[Location, Face]]] = [[] for _ in images]
    finished = in_batches(partial(_finish, recognizer), rows, batch)
    for i, canvas, (location, face) in zip(owners, windows, finished, strict=True):
        location = canvas.location_in_photo(location)
        if location.found and not any(
            same_face(location.placement, other.placement) for other, _ in found[i]
        ):
            found[i].append((location, face))
    return found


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


def examine_batches(
    photos: Iterable[Photo], recognizer: Recognizer, max_faces: int, smallest_face: float | None
) -> Iterator[list[Result]]:
    """The results of `examine`, a batch of photos at a time."""
    shape: tuple[int, ...] = getattr(photos, "shape", ())
    one_array = len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)
    if one_array or isinstance(photos, str | bytes | PathLike | Image.Image):
        raise TypeError("expected several photos; put a single one in a list")
    if not 1 <= max_faces <= MOST_FACES:
        raise ValueError(f"max_faces must be from 1 to {MOST_FACES}, got {max_faces}")
    batch = 0
    for decoded in _decode(photos):
        # One size for the whole run, since each costs a compilation.
        batch = batch or (BATCH if len(decoded) == BATCH else 1)
        images = [image for _, image in decoded if not isinstance(image, str)]
        found = iter(_faces_in(recognizer, images, batch, max_faces, smallest_face))
        results = []
        for photo, image in decoded:
            if isinstance(image, str):
                results.append(Result(photo, "unreadable", error=image))
            else:
                faces = [Result(photo, "ok", location=at, face=face) for at, face in next(found)]
                results += faces or [Result(photo, "no_face")]
        yield results


def examine(
    photos: Iterable[Photo],
    *,
    recognizer: Recognizer | None = None,
    max_faces: int = 1,
    smallest_face: float | None = None,
) -> Iterator[Result]:
    """Locate and describe faces, yielding one result per face, or one for a photo with none.

    Args:
        photos: paths, files' bytes, PIL images or arrays. Results keep their order.
        recognizer: the shipped one by default.
        max_faces: the most faces to take from one photo, likeliest first.
        smallest_face: a width in pixels. By default a tenth of the shorter side, and at least 29.
    """
    for results in examine_batches(
        photos, recognizer or default_recognizer(), max_faces, smallest_face
    ):
        yield from results
