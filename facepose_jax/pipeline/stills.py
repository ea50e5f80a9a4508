"""Finds and describes the faces in one decoded image."""

from collections.abc import Iterable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from PIL import Image

from facepose_jax.core.face import Face
from facepose_jax.core.placement import Placement
from facepose_jax.core.trees import stack, take
from facepose_jax.features import Extractor
from facepose_jax.graph import FaceGraph, Location, refine, search
from facepose_jax.graph.matching import NARROWEST_FACE, repeated
from facepose_jax.pipeline.canvases import thumbnail, window
from facepose_jax.pipeline.compiled import kept_jit
from facepose_jax.pipeline.recognizer import Recognizer
from facepose_jax.pipeline.results import Sighting

# Of development faces none has log-odds under 2, so a candidate under this is not refined.
_HOPELESS = 0


@kept_jit
def _search(
    graph: FaceGraph, pixels: Array, extent: Array, *, faces: int
) -> tuple[Placement, Array]:
    return search(graph, pixels.astype(jnp.float32) / 255, faces=faces, extent=extent)


@kept_jit
def _finish(
    graph: FaceGraph,
    describer: Extractor,
    pixels: Array,
    extent: Array,
    start: Placement,
    odds: Array,
) -> tuple[Location, Face]:
    image = pixels.astype(jnp.float32) / 255
    location = refine(graph, image, start, odds=odds, extent=extent)
    return location, describer(image, location)


def distinct_faces(candidates: Iterable[Sighting]) -> list[Sighting]:
    """Those that are faces, and not the same one as an earlier one."""
    found = [seen for seen in candidates if seen.location.found]
    if len(found) < 2:
        return found
    again = repeated(stack(seen.location for seen in found))
    return [seen for seen, twice in zip(found, again, strict=True) if not twice]


def faces_in(
    recognizer: Recognizer, image: Image.Image, faces: int, smallest: float | None
) -> list[Sighting]:
    """Search a thumbnail, then finish each candidate in a window of the full photo."""
    if min(image.size) < NARROWEST_FACE:
        return []
    small = thumbnail(image, smallest)
    rough, odds = _search(recognizer.graph, small.pixels, small.extent, faces=faces)
    odds = np.asarray(odds)

    def finish(index: int) -> Sighting:
        start = small.placement_in_photo(take(rough, index))
        canvas = window(image, start)
        here = canvas.placement_here(start)
        done = _finish(recognizer.graph, recognizer.describer, *canvas[:2], here, odds[index])
        location, face = jax.tree.map(np.asarray, done)
        return Sighting(canvas.location_in_photo(location), face)

    return distinct_faces(map(finish, np.flatnonzero(odds > _HOPELESS).tolist()))
