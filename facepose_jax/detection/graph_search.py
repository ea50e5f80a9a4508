"""The built-in locator: the graph's own search."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from PIL import Image

from facepose_jax.core.placement import Placement
from facepose_jax.core.sampling import Frame
from facepose_jax.core.trees import on_host, take
from facepose_jax.detection.canvases import halved, thumbnail, turned
from facepose_jax.detection.fitting import (
    TURNED_DOUBT,
    UPRIGHT,
    Detection,
    best_confidence,
    distinct_faces,
    fit_from,
    turned_back,
)
from facepose_jax.detection.locator import Locator, SearchOptions
from facepose_jax.graph import FaceGraph
from facepose_jax.graph.canvas import Canvas
from facepose_jax.graph.locating import NARROWEST_FACE, search_thumbnail, usual_smallest_face
from facepose_jax.io.registry import register
from facepose_jax.runtime.compiled import kept_jit

# Of development faces none has log-odds under 2, so a candidate under this is not refined.
_HOPELESS = 0
# Small spots are many, so a face needs these log-odds more for each halving below the usual width.
_SMALL_DOUBT = 2.0
_search = kept_jit(search_thumbnail)


@kept_jit
def _turned_back(starts: Placement, spin: Array, middle: Array, turned_middle: Array) -> Placement:
    """Placements in a photo that was turned anticlockwise by `spin`, in the photo as it was."""
    frame = Frame(middle, jnp.ones_like(spin), spin, jnp.ones_like(spin))
    return jax.vmap(turned_back, (0, None, None))(starts, frame, turned_middle)


def _faces(
    graph: FaceGraph, photo: Image.Image, small: Canvas, options: SearchOptions, turns: int = 0
) -> list[Detection]:
    """The faces that are upright once the thumbnail is given these anticlockwise quarter turns."""
    starts, odds = _search(graph, turned(small, turns), faces=options.max_faces)
    if turns:
        middle = (np.array(photo.size, np.float32) - 1) / 2
        spin = np.float32(turns * np.pi / 2)
        starts = _turned_back(starts, spin, middle, middle[::-1] if turns % 2 else middle)
    starts, odds = on_host((starts, odds))
    usual = options.smallest_face or usual_smallest_face(photo.height, photo.width)
    doubt = _SMALL_DOUBT * np.log2(usual / starts.size).clip(0) + TURNED_DOUBT * (turns > 0)
    odds = odds - doubt.astype(odds.dtype)
    return distinct_faces(
        fit_from(graph, photo, take(starts, index), odds[index])
        for index in np.flatnonzero(odds > _HOPELESS).tolist()
    )


def search_widths(photo: Image.Image, options: SearchOptions) -> list[float]:
    """The narrowest face of each search to try in turn."""
    if min(photo.size) < NARROWEST_FACE:
        return []
    if options.smallest_face is not None:
        return [options.smallest_face]
    usual, finest = usual_smallest_face(photo.height, photo.width), max(20, max(photo.size) / 100)
    if options.small_faces or finest >= usual:
        return [min(usual, finest)]
    return [usual, finest] if options.retry else [usual]


@register("graph_search")
class GraphSearch(Locator):
    """Searches a thumbnail with the graph, then refines each candidate in the full photo.

    Asked for one face, it looks for a large one first, and stops if it is sure of it. Unless an
    upright face is found for sure, it tries the photo on its sides and on its head. If there is
    still none, it looks for smaller faces.
    """

    def locate(
        self, graph: FaceGraph, photo: Image.Image, options: SearchOptions
    ) -> list[Detection]:
        """The likeliest faces in a gray photo, all from the way up that has the surest."""
        faces: list[Detection] = []
        for width in search_widths(photo, options):
            small = thumbnail(photo, width)
            # Three quarters of the scan are for the finest octave, which a portrait doesn't need.
            if options.max_faces == 1 and width == usual_smallest_face(photo.height, photo.width):
                large = _faces(graph, photo, halved(small), options)
                if best_confidence(large) >= UPRIGHT:
                    return large
            faces = _faces(graph, photo, small, options)
            if options.retry and best_confidence(faces) < UPRIGHT:
                others = (_faces(graph, photo, small, options, turns) for turns in (1, 2, 3))
                faces = max(faces, *others, key=best_confidence)
            if faces:
                break
        return faces
