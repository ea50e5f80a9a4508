"""Hierarchical graph matching: from an image to landmarks and pose, coarse to fine."""

from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from facepose_jax.core.placement import Placement
from facepose_jax.core.sampling import Pyramid, crop, plain_frame, pyramid
from facepose_jax.graph import occlusion, polisher, pose_grid, refiner
from facepose_jax.graph.occlusion import OcclusionDetector
from facepose_jax.graph.polisher import Polisher
from facepose_jax.graph.pose_grid import PoseGrid
from facepose_jax.graph.refiner import Refiner
from facepose_jax.graph.scan import (
    Candidates,
    Scanner,
    distinct,
    pick_distinct,
    scan,
)
from facepose_jax.graph.shape import FaceShape, Location, lay_graph

Image = Float[Array, "height width"]
_SPARE_CANDIDATES = 3
_TEMPERATURE = 5.0


class FaceGraph(eqx.Module):
    """The learned detector and landmark model: a 3D face shape and a cascade of levels.

    Attributes:
        shape: the nodes, their names and their visibility by viewing direction.
        scanner: proposes positions and sizes everywhere.
        pose_grid: matches the rigid graph at each pose of a grid, at the best proposals.
        refiner: regresses the pose, position, size and shape.
        polisher: moves the nodes of the eyes, the mouth and the nose's tip once more.
        occlusion: tells which nodes are covered or blurred. Without it none counts as such.
        threshold: the sum of the levels' log-odds at which the confidence is a half. They are for
            single spots, and a photo has thousands. Lower finds more faces, and more false ones.
    """

    shape: FaceShape
    scanner: Scanner
    pose_grid: PoseGrid
    refiner: Refiner
    polisher: Polisher
    occlusion: OcclusionDetector | None = None
    threshold: float = eqx.field(static=True, default=18.0)

    def __repr__(self) -> str:
        weights = sum(map(np.size, jax.tree.leaves(self)))
        return f"<FaceGraph of {len(self.shape.names)} nodes and {weights:,} weights>"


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
    """Detect faces roughly: the cascade's scan and pose grid.

    Args:
        graph: a trained graph.
        image: gray floats in [0, 1]. Faces are found from 29 pixels wide.
        faces: how many to return. It is static under `jit`.
        extent: the true (width, height), if `image` is padded at the right and bottom.

    Returns:
        The stacked placements of the likeliest faces, best first, and their log-odds. Pass each to
        `refine`.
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


def discount_covered(graph: FaceGraph, levels: Pyramid, location: Location) -> Location:
    """The location with hardly any weight on the nodes that are covered or blurred."""
    if graph.occlusion is None:
        return location
    frame, view = refiner.facing_right(location.placement)
    patch = crop(levels, frame, pixels=occlusion.PIXELS, span=occlusion.SPAN)
    points = refiner.to_crop(graph.shape, frame, location.placement, location.landmarks).landmarks
    weights = graph.shape.visibility(view) * occlusion.node_weights(graph.occlusion(patch, points))
    weights = jnp.where(frame.side < 0, weights[graph.shape.mirror], weights)
    return replace(location, visibility=jnp.minimum(location.visibility, weights))


def refine(
    graph: FaceGraph,
    image: Image,
    start: Placement,
    *,
    odds: Float[Array, ""] | float = 8.0,
    extent: Float[Array, "2"] | None = None,
    passes: int = 2,
) -> Location:
    """Move the graph from a rough placement onto the face, rigidly and then node by node.

    Args:
        graph: a trained graph.
        image: gray floats in [0, 1].
        start: within about a fifth of the face's width and 25° of the truth.
        odds: `search`'s log-odds for this spot. The default suits a start that you trust.
        extent: as in `search`.
        passes: how often to crop the face anew and move the graph. It is static under `jit`.

    Returns:
        The location in the image's pixels, differentiable in the pixels and in `start`.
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
    confidence = jax.nn.sigmoid((odds + 2 * face_odds[-1] - graph.threshold) / _TEMPERATURE)
    location = lay_graph(graph.shape, placement, landmarks, confidence, extent)
    return discount_covered(graph, levels, location)


def search_box(
    graph: FaceGraph, image: Image, box: Float[Array, "4"]
) -> tuple[Placement, Float[Array, ""]]:
    """As `search`, for the one face in a rough box (x0, y0, x1, y1)."""
    levels, box = pyramid(image), jnp.asarray(box, image.dtype)
    middle, sides = (box[:2] + box[2:]) / 2, box[2:] - box[:2]
    # In a window of 128 pixels with the box 56 wide, the scan covers a half to twice its size.
    frame = plain_frame(middle, jnp.maximum(sides.mean(), 1) / 56)
    found = scan(graph.scanner, pyramid(crop(levels, frame, pixels=128, span=128), smallest=32))
    centres = frame.to_image(found.centre - 63.5)
    outside = jnp.sum(jax.nn.relu(jnp.abs(centres - middle[None]) - sides[None] / 2), axis=1)
    scores = found.score - outside / frame.step
    best = _choose(graph, levels, Candidates(centres, found.size * frame.step, scores), 1)
    return jax.tree.map(lambda x: x[0], best)
