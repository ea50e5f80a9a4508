"""Finds and describes the faces in decoded images, a batch at a time."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from PIL import Image

from facepose_jax.core.face import Face
from facepose_jax.core.placement import Placement
from facepose_jax.core.trees import stack, take
from facepose_jax.features import describe
from facepose_jax.graph import FaceGraph, Location, refine, search
from facepose_jax.graph.matching import same_face
from facepose_jax.pipeline.canvases import thumbnail, window
from facepose_jax.pipeline.recognizer import Recognizer
from facepose_jax.pipeline.results import Sighting

BATCH = 16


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


def distinct_faces(candidates: Iterable[Sighting]) -> list[Sighting]:
    """Those that are faces, and not the same one as an earlier one."""
    kept: list[Sighting] = []
    for seen in candidates:
        if seen.location.found and not any(
            same_face(seen.location.placement, other.location.placement) for other in kept
        ):
            kept.append(seen)
    return kept


def faces_in(
    recognizer: Recognizer,
    images: list[Image.Image],
    batch: int,
    faces: int,
    smallest: float | None,
) -> list[list[Sighting]]:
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
                start = thumbnails[i].placement_in_photo(take(rough, face))
                canvas = window(images[i], start)
                owners.append(i)
                windows.append(canvas)
                rows.append(
                    (canvas.pixels, canvas.extent, canvas.placement_here(start), odds[face])
                )

    candidates: list[list[Sighting]] = [[] for _ in images]
    finished = in_batches(partial(_finish, recognizer), rows, batch)
    for i, canvas, (location, face) in zip(owners, windows, finished, strict=True):
        candidates[i].append(Sighting(canvas.location_in_photo(location), face))
    return list(map(distinct_faces, candidates))
