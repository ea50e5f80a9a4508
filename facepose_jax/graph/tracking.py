"""Follows a face from one frame of a video to the next, without a search."""

from dataclasses import replace

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.placement import Placement
from facepose_jax.graph.matching import FaceGraph, Image, refine
from facepose_jax.graph.shape import Location

# After a move of this many face widths, or a turn of this many radians, one pass is not exact.
_FAR, _TURNED = 0.08, 0.2
# The refiner's evidence alone spans less than a whole search's. Stretched by this much, it gives
# development faces the confidence that `locate` does, and the threshold stays where it is.
_STRETCH = 5


def track(
    graph: FaceGraph, image: Image, previous: Placement, *, extent: Float[Array, "2"] | None = None
) -> Location:
    """Follow a face from one frame to the next, without a search.

    It takes one pass of the refiner, and two more if the face has moved far.

    Args:
        graph: a trained graph.
        image: the new frame, as gray floats in [0, 1].
        previous: the face's placement in the frame before.
        extent: as in `search`.

    Returns:
        The face's new location. If it is not `found`, `locate` afresh.
    """
    first = refine(graph, image, previous, extent=extent, passes=1)
    now = first.placement
    moved = jnp.abs(now.centre - previous.centre).max() + jnp.abs(now.size - previous.size)
    settled = first.found & (moved < _FAR * now.size)
    settled &= jnp.abs(now.pose - previous.pose).max() < _TURNED
    last = jax.lax.cond(settled, lambda: first, lambda: refine(graph, image, now, extent=extent))
    face, no_face = last.confidence**_STRETCH, (1 - last.confidence) ** _STRETCH
    return replace(last, confidence=face / (face + no_face))
