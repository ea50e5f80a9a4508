"""Hierarchical graph matching: from an image to landmarks and pose, coarse to fine."""

import math
from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from facepose_jax.core.placement import Placement
from facepose_jax.core.sampling import Pyramid, check_gray, crop, plain_frame, pyramid
from facepose_jax.graph import polisher, pose_grid, refiner
from facepose_jax.graph.polisher import Polisher
from facepose_jax.graph.pose_grid import PoseGrid
from facepose_jax.graph.refiner import Refiner
from facepose_jax.graph.scan import (
    SMALLEST_FACE,
    Candidates,
    Scanner,
    distinct,
    pick_distinct,
    scan,
)
from facepose_jax.graph.shape import FaceShape, Location, lay_graph

Image = Float[Array, "height width"]
NARROWEST_FACE = 15
_SPARE_CANDIDATES = 3
# The levels' log-odds are for single spots, and a photo has thousands. This much of their sum lies
# midway between the most face-like training backgrounds and the least face-like development faces.
_DOUBT, _TEMPERATURE = 18.0, 5.0


class FaceGraph(eqx.Module):
    """A 3D face shape with what each level of the search has learned about its look."""

    shape: FaceShape
    scanner: Scanner
    pose_grid: PoseGrid
    refiner: Refiner
    polisher: Polisher

    def __repr__(self) -> str:
        weights = sum(map(np.size, jax.tree.leaves(self)))
        return f"<FaceGraph of {len(self.shape.names)} nodes and {weights:,} weights>"


def check_smallest_face(width: float | None) -> None:
    """Refuse a width at which nothing could be found."""
    if width is not None and not NARROWEST_FACE <= width < math.inf:
        raise ValueError(f"smallest_face must be at least {NARROWEST_FACE} pixels, got {width}")


def search_zoom(height: int, width: int, smallest_face: float | None = None) -> float:
    """The factor by which to resize an image so that the scan just reaches `smallest_face`.

    The default is a tenth of the shorter side, or 29 pixels if that is more.
    """
    check_smallest_face(smallest_face)
    if smallest_face is None:
        return min(1.0, 10 * SMALLEST_FACE / min(height, width))
    return SMALLEST_FACE / smallest_face


def _choose(
    graph: FaceGraph, levels: Pyramid, everywhere: Candidates, faces: int
) -> tuple[Placement, Float[Array, " faces"]]:
    """Try the pose grid at the best candidates, and keep the best that don't overlap."""
    few = distinct(everywhere, 2 * faces + _SPARE_CANDIDATES, apart=0.35)

    def similarity(centre: Array, size: Array) -> Array:
        patch = crop(
            levels, plain_frame(centre, size), pixels=pose_grid.PIXELS, span=pose_grid.SPAN
        )
        return graph.pose_grid(graph.shape, patch)

    grid = jax.vmap(similarity)(few.centre, few.size)
    odds = Candidates(few.centre, few.size, jax.nn.logsumexp(grid, axis=1) + few.score)
    picks, scores = pick_distinct(odds, faces, apart=0.6, octaves=jnp.inf)
    poses = jax.vmap(pose_grid.best_pose)(grid[picks])
    return jax.lax.stop_gradient((Placement(poses, few.centre[picks], few.size[picks]), scores))


def search(
    graph: FaceGraph, image: Image, *, faces: int = 1, extent: Float[Array, "2"] | None = None
) -> tuple[Placement, Float[Array, " faces"]]:
    """Rough placements of the likeliest `faces` faces from 29 pixels wide, and their log-odds.

    If `image` is padded at the right and bottom, `extent` is its true (width, height).
    """
    if faces < 1:
        raise ValueError(f"faces must be at least 1, got {faces}")
    levels = pyramid(image)
    found = scan(graph.scanner, levels)
    if extent is not None:
        inside = jnp.all(found.centre < extent[None] + 0.1 * found.size[:, None], axis=1)
        found = Candidates(found.centre, found.size, jnp.where(inside, found.score, -jnp.inf))
    return _choose(graph, levels, found, faces)


def _polish(graph: FaceGraph, levels: Pyramid, placement: Placement, landmarks: Array) -> Array:
    frame, view = refiner.facing_right(placement)
    patch = crop(levels, frame, pixels=polisher.PIXELS, span=polisher.SPAN)
    estimate = refiner.to_crop(graph.shape, frame, placement, landmarks)
    moved = graph.polisher(graph.shape, patch, view, estimate.landmarks)
    return refiner.to_image(graph.shape, frame, replace(estimate, landmarks=moved))[1]


def refine(
    graph: FaceGraph,
    image: Image,
    start: Placement,
    *,
    odds: Float[Array, ""] | float = 8.0,
    extent: Float[Array, "2"] | None = None,
    passes: int = 2,
) -> Location:
    """Move the graph from `start` onto the face, rigidly and then node by node.

    `odds` are the search's log-odds for this spot; the default suits a start that the caller
    trusts. `extent` is as in `search`. Each of the `passes` crops the face anew.
    """
    if passes < 1:
        raise ValueError(f"passes must be at least 1, got {passes}")
    levels = pyramid(image)
    start = jax.tree.map(lambda x: jnp.asarray(x, levels.pixels.dtype), start)

    def one_pass(placement: Placement, _: None) -> tuple[Placement, tuple[Array, Array]]:
        frame, view = refiner.facing_right(placement)
        patch = crop(levels, frame, pixels=refiner.PIXELS, span=refiner.SPAN)
        steps, face_odds = graph.refiner(graph.shape, patch, view)
        placement, landmarks = refiner.to_image(graph.shape, frame, steps[-1])
        return placement, (landmarks, face_odds)

    placement, (landmarks, face_odds) = jax.lax.scan(one_pass, start, length=passes)
    landmarks = _polish(graph, levels, placement, landmarks[-1])
    if extent is None:
        extent = jnp.array(image.shape[::-1], landmarks.dtype)
    confidence = jax.nn.sigmoid((odds + 2 * face_odds[-1] - _DOUBT) / _TEMPERATURE)
    return lay_graph(graph.shape, placement, landmarks, confidence, extent)


def repeated(faces: Location) -> Bool[Array, " faces"]:
    """Which of stacked locations have settled on the face of an earlier one that was found."""
    centre, size = faces.placement.centre, faces.placement.size
    apart = 4 * ((centre[:, None] - centre[None]) ** 2).sum(axis=-1)
    same = (apart < size[:, None] ** 2) | (apart < size[None] ** 2)
    return (same & faces.found[None] & np.tri(len(size), k=-1, dtype=bool)).any(axis=1)


def locate_faces(
    graph: FaceGraph, image: Image, *, faces: int, smallest_face: float | None = None
) -> Location:
    """The likeliest `faces` faces in a gray image, stacked. Check each one's `found`.

    `smallest_face` is a width in pixels; see `search_zoom`.
    """
    check_gray(image)
    zoom = search_zoom(image.shape[0], image.shape[1], smallest_face)
    small = jax.image.resize(image, [max(1, round(zoom * n)) for n in image.shape], "linear")
    rough, odds = search(graph, small, faces=faces)
    stretch = jnp.array([[image.shape[i] / small.shape[i] for i in (1, 0)]], image.dtype)
    starts = Placement(rough.pose, (rough.centre + 0.5) * stretch - 0.5, rough.size / zoom)
    found = jax.vmap(lambda start, odds: refine(graph, image, start, odds=odds))(starts, odds)
    return replace(found, confidence=jnp.where(repeated(found), 0, found.confidence))


def locate(graph: FaceGraph, image: Image, *, smallest_face: float | None = None) -> Location:
    """The likeliest face in a gray image with values in [0, 1]. Check its `found`."""
    return jax.tree.map(
        lambda x: x[0], locate_faces(graph, image, faces=1, smallest_face=smallest_face)
    )


def locate_in_box(graph: FaceGraph, image: Image, box: Float[Array, "4"]) -> Location:
    """The face in a rough box (x0, y0, x1, y1), which may be 0.8 to 2 times the face's size."""
    levels, box = pyramid(image), jnp.asarray(box, image.dtype)
    middle, sides = (box[:2] + box[2:]) / 2, box[2:] - box[:2]
    # In a window of 128 pixels with the box 56 wide, the scan covers a half to twice its size.
    frame = plain_frame(middle, jnp.maximum(sides.mean(), 1) / 56)
    found = scan(graph.scanner, pyramid(crop(levels, frame, pixels=128, span=128), smallest=32))
    centres = frame.to_image(found.centre - 63.5)
    outside = jnp.sum(jax.nn.relu(jnp.abs(centres - middle[None]) - sides[None] / 2), axis=1)
    scores = found.score - outside / frame.step
    start, odds = _choose(graph, levels, Candidates(centres, found.size * frame.step, scores), 1)
    return refine(graph, image, jax.tree.map(lambda x: x[0], start), odds=odds[0])
