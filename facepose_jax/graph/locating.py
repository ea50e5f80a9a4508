"""Locating faces in a photo: search a thumbnail, refine each candidate, and drop the duplicates.

`locate_faces` takes these steps on one array. `detection.GraphSearch` takes the same ones on
canvases that it cuts from a photo of any size.
"""

import math
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from facepose_jax.core.placement import Placement
from facepose_jax.core.sampling import check_gray
from facepose_jax.graph.canvas import Canvas
from facepose_jax.graph.matching import FaceGraph, Image, refine, search, search_box
from facepose_jax.graph.scan import SMALLEST_FACE
from facepose_jax.graph.shape import Location

NARROWEST_FACE = 15


def check_smallest_face(width: float | None) -> None:
    """Refuse a width at which nothing could be found."""
    if width is not None and not NARROWEST_FACE <= width < math.inf:
        raise ValueError(f"smallest_face must be at least {NARROWEST_FACE} pixels, got {width}")


def usual_smallest_face(height: int, width: int) -> float:
    """The narrowest face to look for by default: a tenth of the shorter side, and 29 pixels."""
    return max(SMALLEST_FACE, min(height, width) / 10)


def thumbnail_shape(height: int, width: int, smallest_face: float | None) -> tuple[int, int]:
    """The (height, width) at which the scan just reaches faces `smallest_face` pixels wide."""
    check_smallest_face(smallest_face)
    zoom = SMALLEST_FACE / (smallest_face or usual_smallest_face(height, width))
    return max(1, round(zoom * height)), max(1, round(zoom * width))


def search_thumbnail(
    graph: FaceGraph, thumbnail: Canvas, *, faces: int
) -> tuple[Placement, Float[Array, " faces"]]:
    """`search`, with its placements in the photo's pixels."""
    starts, odds = search(graph, thumbnail.image, faces=faces, extent=thumbnail.extent)
    return thumbnail.placement_in_photo(starts), odds


def refine_in_window(
    graph: FaceGraph, window: Canvas, start: Placement, odds: Float[Array, ""]
) -> Location:
    """`refine`, with its start and its result in the photo's pixels."""
    start = window.placement_here(start)
    return window.location_in_photo(
        refine(graph, window.image, start, odds=odds, extent=window.extent)
    )


def duplicates(faces: Location) -> Bool[Array, " faces"]:
    """Which of stacked locations have settled on the face of an earlier one that was found."""
    centre, size = faces.placement.centre, faces.placement.size
    apart = 4 * ((centre[:, None] - centre[None]) ** 2).sum(axis=-1)
    same = (apart < size[:, None] ** 2) | (apart < size[None] ** 2)
    return (same & faces.found[None] & np.tri(len(size), k=-1, dtype=bool)).any(axis=1)


def locate_faces(
    graph: FaceGraph, image: Image, *, faces: int, smallest_face: float | None = None
) -> Location:
    """Find several faces, with their landmarks and pose.

    Args:
        graph: a trained graph, such as `default_recognizer().graph`.
        image: gray floats in [0, 1], roughly upright.
        faces: how many locations to return. It is static under `jit`.
        smallest_face: the narrowest face to look for, in pixels, and static too. By default a tenth
            of the shorter side, and at least 29.

    Returns:
        The likeliest faces first, stacked. There are always `faces`, so check each one's `found`.
    """
    check_gray(image)
    small = jax.image.resize(
        image, thumbnail_shape(image.shape[0], image.shape[1], smallest_face), "linear"
    )
    starts, odds = search_thumbnail(graph, Canvas.of(small, image.shape), faces=faces)
    whole = Canvas.of(image, image.shape)
    found = jax.vmap(refine_in_window, (None, None, 0, 0))(graph, whole, starts, odds)
    return replace(found, confidence=jnp.where(duplicates(found), 0, found.confidence))


def locate(graph: FaceGraph, image: Image, *, smallest_face: float | None = None) -> Location:
    """Find the likeliest face, with its landmarks and pose.

    Args:
        graph: a trained graph, such as `default_recognizer().graph`.
        image: gray floats in [0, 1], roughly upright.
        smallest_face: as in `locate_faces`.

    Returns:
        A location in the image's pixels. There is always one, so check its `found`.

    Examples:
        >>> location = jax.jit(fp.locate)(fp.default_recognizer().graph, fp.read_image("who.jpg"))
        >>> bool(location.found), location.landmarks.shape
        (True, (47, 2))
    """
    return jax.tree.map(
        lambda x: x[0], locate_faces(graph, image, faces=1, smallest_face=smallest_face)
    )


def locate_in_box(graph: FaceGraph, image: Image, box: Float[Array, "4"]) -> Location:
    """Find the landmarks and pose of the face in a rough box, such as another detector's.

    Args:
        graph: a trained graph.
        image: gray floats in [0, 1].
        box: x0, y0, x1, y1 in pixels. It may be 0.8 to 2 times the face's size.

    Returns:
        A location in the image's pixels. Check its `found`.
    """
    start, odds = search_box(graph, image, box)
    return refine(graph, image, start, odds=odds)
