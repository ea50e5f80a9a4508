"""Hard negative mining: the spots of the backgrounds that the cascade takes for faces."""

from functools import partial

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from facepose_jax.core.placement import Placement
from facepose_jax.core.random import RandomStream
from facepose_jax.core.sampling import Pyramid, crop, plain_frame
from facepose_jax.core.trees import map_images, take
from facepose_jax.graph import pose_grid
from facepose_jax.graph.matching import FaceGraph, refine
from facepose_jax.graph.scan import distinct, scan

_PER_BACKGROUND = 4
# Ranked negatives are drawn in proportion to 1 / (rank + this), with ranks from 0 to 1.
_HARDEST = 0.03


class HardNegatives(eqx.Module):
    """False faces: each one's background, the cascade's placement and score, and its share."""

    background: Int[Array, " spots"]
    placement: Placement
    score: Float[Array, " spots"]
    cumulative_share: Float[Array, " spots"]

    def draw(self, stream: RandomStream) -> tuple[Int[Array, ""], Placement]:
        """A random one's background, and its placement with a little noise."""
        which = jnp.searchsorted(self.cumulative_share[:-1], stream.uniform())
        spot = take(self.placement, which)
        centre = spot.centre + spot.size * stream.normal(0.06, 2)
        size = spot.size * jnp.exp(stream.normal(0.12))
        return self.background[which], Placement(spot.pose + stream.normal(0.15, 3), centre, size)


def _by_rank(scores: Float[Array, " spots"]) -> Float[Array, " spots"]:
    shares = 1 / (jnp.argsort(jnp.argsort(-scores)) / len(scores) + _HARDEST)
    return jnp.cumsum(shares) / shares.sum()


@partial(jax.jit, static_argnames="ranked")
def mine(graph: FaceGraph, backgrounds: Pyramid, *, ranked: bool) -> HardNegatives:
    """The scanner's best-scoring spots in each of the stacked backgrounds.

    If `ranked`, those that the pose grid also scores highly are drawn far more often.
    """

    def mistakes(levels: Pyramid) -> tuple[Placement, Array]:
        levels = jax.tree.map(lambda x: x.astype(jnp.float32) / 255, levels)
        found = distinct(scan(graph.scanner, levels), _PER_BACKGROUND, apart=0.35)

        def similarity(centre: Array, size: Array) -> Array:
            frame = plain_frame(centre, size)
            patch = crop(levels, frame, pixels=pose_grid.PIXELS, span=pose_grid.SPAN)
            return graph.pose_grid(graph.shape, patch)

        grid = jax.vmap(similarity)(found.centre, found.size)
        placement = Placement(jax.vmap(pose_grid.best_pose)(grid), found.centre, found.size)
        return placement, found.score + jax.nn.logsumexp(grid, axis=1)

    found = map_images(mistakes, backgrounds)
    placement, scores = jax.tree.map(lambda x: jax.lax.collapse(x, 0, 2), found)
    order = jnp.arange(len(scores))
    shares = _by_rank(scores) if ranked else (order + 1) / len(scores)
    return HardNegatives(order // _PER_BACKGROUND, placement, scores, shares)


@jax.jit
def refined(graph: FaceGraph, backgrounds: Pyramid, spots: HardNegatives) -> HardNegatives:
    """The best third of `spots`, moved by the refiner and ranked by the whole cascade.

    The refiner judges a spot after it has chosen the most face-like place and pose there. Negatives
    at any other would be too easy.
    """

    def finish(index: Array) -> tuple[Placement, Array]:
        image = take(backgrounds, spots.background[index]).level(0).astype(jnp.float32) / 255
        found = refine(graph, image, take(spots.placement, index), odds=spots.score[index])
        return found.placement, found.confidence

    _, best = jax.lax.top_k(spots.score, len(spots.score) // 3)
    placement, scores = map_images(finish, best)
    return HardNegatives(spots.background[best], placement, scores, _by_rank(scores))
