"""Each level's loss on one of its examples."""

from typing import Any

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float

from facepose_jax.core.maths import safe_sqrt
from facepose_jax.graph import polisher, pose_grid, refiner
from facepose_jax.graph.scan import TYPICAL_SIZE, Scanner, cell_centres
from facepose_jax.graph.shape import FaceShape
from facepose_jax.graph.training.augment import Patch

Loss = Float[Array, ""]


def _distance(offsets: Array) -> Array:
    return safe_sqrt(jnp.sum(offsets**2, axis=-1))


def _scene_loss(scanner: Scanner, image: Patch, centres: Array, sizes: Array) -> Loss:
    found, present, size = scanner(image), sizes[:, None] > 0, jnp.maximum(sizes[:, None], 1)
    distance = _distance(cell_centres(*image.shape)[None] - centres[:, None])
    octaves = jnp.abs(jnp.log2(size / TYPICAL_SIZE))
    on = present & (distance < jnp.maximum(5.7, 0.25 * size)) & (octaves < 0.66)
    near = present & (distance < jnp.maximum(9, 0.5 * size)) & (octaves < 1.0)
    wrong = optax.sigmoid_binary_cross_entropy(found.score, on.any(axis=0).astype(jnp.float32))
    miss = _distance(found.centre[None] - centres[:, None]) / size
    miss += jnp.abs(jnp.log(found.size[None] / size))
    pointing = jnp.where(near, jnp.where(on, 1.5, 0.5) * miss, 0)
    return jnp.sum(wrong, where=on.any(axis=0) | ~near.any(axis=0)) + pointing.sum()


def scan_loss(scanner: Scanner, _: FaceShape, example: Any) -> Loss:
    """Cross-entropy for each cell but borderline ones, and box regression near each face."""
    whole, *tight = (_scene_loss(scanner, *scene) for scene in example)
    return whole + 0.4 * sum(tight)


def grid_loss(grid: pose_grid.PoseGrid, shape: FaceShape, example: Any) -> Loss:
    """Cross-entropy over the grid's poses and "no face"."""
    image, pose, present = example
    similarity = grid(shape, image)
    odds = jax.nn.logsumexp(similarity)
    which = optax.softmax_cross_entropy(similarity, jax.nn.softmax(pose_grid.closeness(pose, 0.17)))
    whether = optax.sigmoid_binary_cross_entropy(odds, present.astype(jnp.float32))
    return 2 * whether + jnp.where(present, 0.5 * which, 0)


def refine_loss(model: refiner.Refiner, shape: FaceShape, example: Any) -> Loss:
    """Landmark and placement errors after every step, and cross-entropy of face against none."""
    image, view, truth, present, weight = example
    steps, odds = model(shape, image, view, training=True)
    weights = 0.15 + shape.visibility(truth.view)
    miss = jnp.zeros(())
    for step, share in zip(steps, (0.4, 0.6, 1.0), strict=True):
        nodes = jnp.average(_distance(step.landmarks - truth.landmarks), weights=weights)
        frame = _distance(step.centre - truth.centre) + jnp.abs(step.size - truth.size)
        miss += share * (nodes + 0.15 * frame + 0.2 * _distance(step.view - truth.view))
    whether = optax.sigmoid_binary_cross_entropy(odds, present.astype(jnp.float32))
    return jnp.where(present, 10 * miss, 0) + weight * whether


def polish_loss(model: polisher.Polisher, shape: FaceShape, example: Any) -> Loss:
    """The mean landmark error, in hundredths of the face's width."""
    image, view, truth, misses = example
    moved = jax.vmap(lambda miss: model(shape, image, view, truth + miss))(misses)
    return 100 * _distance(moved - truth[None])[:, jnp.array(model.nodes)].mean()
