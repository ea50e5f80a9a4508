"""Level 1 of the search: a sliding-window detector that proposes faces of any pose."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from facepose_jax.core.sampling import Pyramid, pixel_grid
from facepose_jax.graph.filters import JET_STRIDE, Dense, coarsen, dense, learned_jets, widen

# Each level of the pyramid covers one octave of face widths around this many pixels.
TYPICAL_SIZE = 20.5
# The narrowest face that the scan covers, in pixels of the image before its first halving.
SMALLEST_FACE = 28.8
_STRIDE = 2 * JET_STRIDE
_SHORTLIST = 64


class Candidates(eqx.Module):
    """Spots that might hold a face, with log-odds as scores."""

    centre: Float[Array, "*batch 2"]
    size: Float[Array, "*batch"]
    score: Float[Array, "*batch"]


class Scanner(eqx.Module):
    """A small convolutional network that is cheap enough to run at every position and scale."""

    jets: Dense
    parts: Dense
    context: tuple[Dense, ...]
    readout: Dense

    def __call__(self, image: Float[Array, "height width"]) -> Candidates:
        """One candidate for each block of 8x8 pixels."""
        features = coarsen(self.parts, learned_jets(self.jets, image))
        for layer in self.context:
            features = widen(layer, features)
        out = self.readout(features).reshape(-1, 4)
        centre = jnp.asarray(cell_centres(*image.shape), out.dtype) + _STRIDE * out[:, :2]
        return Candidates(centre, TYPICAL_SIZE * jnp.exp(0.5 * jnp.tanh(out[:, 2])), out[:, 3] - 4)


def cell_centres(height: int, width: int) -> Float[Array, "cells 2"]:
    """The pixel at the middle of each of the scanner's blocks."""
    cells = pixel_grid(-(-height // _STRIDE), -(-width // _STRIDE)).reshape(-1, 2)
    return jnp.asarray((cells + 0.5) * _STRIDE - 0.5)


def untrained_scanner(key: PRNGKeyArray, width: int) -> Scanner:
    """A scanner with random filters."""
    keys, wide = jax.random.split(key, 5), 3 * width // 2
    context = tuple(dense(key, 9 * wide, wide, gain=0.5) for key in keys[2:4])
    return Scanner(
        dense(keys[0], 64, width),
        dense(keys[1], 16 * width, wide),
        context,
        dense(keys[4], wide, 4, gain=0.1),
    )


def scan(scanner: Scanner, levels: Pyramid) -> Candidates:
    """Candidates at every position and octave, in pixels of the pyramid's base."""

    def at(level: int) -> Candidates:
        found, zoom = scanner(levels.level(level)), 2**level
        return Candidates((found.centre + 0.5) * zoom - 0.5, found.size * zoom, found.score)

    return jax.tree.map(lambda *x: jnp.concatenate(x), *map(at, range(1, len(levels.shapes))))


def distinct(candidates: Candidates, count: int, *, apart: float) -> Candidates:
    """The `count` best candidates that are `apart` face widths, or an octave, from each other.

    If there are too few, the rest score -inf.
    """
    _, best = jax.lax.top_k(
        candidates.score, min(max(_SHORTLIST, 16 * count), len(candidates.score))
    )
    shortlist = jax.tree.map(lambda x: x[best], candidates)
    picks, scores = pick_distinct(shortlist, count, apart=apart, octaves=1.0)
    return Candidates(shortlist.centre[picks], shortlist.size[picks], scores)


def pick_distinct(
    candidates: Candidates, count: int, *, apart: float, octaves: float
) -> tuple[Array, Float[Array, " count"]]:
    """Greedy non-maximum suppression: indices of the picks, best first, and their scores."""
    centre, size = jax.lax.stop_gradient((candidates.centre, candidates.size))

    def pick(scores: Array, _: None) -> tuple[Array, tuple[Array, Array]]:
        best = jnp.argmax(scores)
        distance = jnp.sum((centre - centre[best][None]) ** 2, axis=1)
        near = distance < (apart * jnp.maximum(size, size[best])) ** 2
        alike = jnp.abs(jnp.log2(size / size[best])) < octaves
        return jnp.where(near & alike, -jnp.inf, scores), (best, scores[best])

    return jax.lax.scan(pick, candidates.score, length=count)[1]
