"""Finds and describes the faces in one decoded image."""

from collections.abc import Iterable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from PIL import Image

from facepose_jax.core.face import Face
from facepose_jax.core.placement import Placement
from facepose_jax.core.trees import take
from facepose_jax.features import describe
from facepose_jax.graph import FaceGraph, Location, refine, search
from facepose_jax.graph.matching import same_face
from facepose_jax.pipeline.canvases import thumbnail, window
from facepose_jax.pipeline.compiled import kept_jit
from facepose_jax.pipeline.recognizer import Recognizer
from facepose_jax.pipeline.results import Sighting


@kept_jit
def _search(
    graph: FaceGraph, pixels: Array, extent: Array, *, faces: int
) -> tuple[Placement, Array]:
    return search(graph, pixels.astype(jnp.float32) / 255, faces=faces, extent=extent)


@kept_jit
def _finish(
    recognizer: Recognizer, pixels: Array, extent: Array, start: Placement, odds: Array
) -> tuple[Location, Face]:
    image = pixels.astype(jnp.float32) / 255
    location = refine(recognizer.graph, image, start, odds=odds, extent=extent)
    return location, describe(recognizer.describer, image, location)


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
    recognizer: Recognizer, image: Image.Image, faces: int, smallest: float | None
) -> list[Sighting]:
    """Search a thumbnail, then finish each candidate in a window of the full photo."""
    small = thumbnail(image, smallest)
    rough, odds = _search(recognizer.graph, small.pixels, small.extent, faces=faces)
    odds = np.asarray(odds)

    def finish(index: int) -> Sighting:
        start = small.placement_in_photo(take(rough, index))
        canvas = window(image, start)
        done = _finish(recognizer, *canvas[:2], canvas.placement_here(start), odds[index])
        location, face = jax.tree.map(np.asarray, done)
        return Sighting(canvas.location_in_photo(location), face)

    return distinct_faces(map(finish, np.flatnonzero(np.isfinite(odds)).tolist()))
