"""For each level of the cascade, a random training example and the loss on it.

Each level's crops are misaligned by about the error of the level before it.
"""

from typing import Any

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from facepose_jax.core.maths import safe_sqrt
from facepose_jax.core.placement import Placement
from facepose_jax.core.random import Dice
from facepose_jax.core.rotations import pose_to_view, view_to_pose
from facepose_jax.core.sampling import Frame
from facepose_jax.graph import polisher, pose_grid, refiner
from facepose_jax.graph.scan import TYPICAL_SIZE, Scanner, cell_centres
from facepose_jax.graph.shape import FaceShape
from facepose_jax.graph.training.training_set import TrainingSet

Loss = Float[Array, ""]
_SCENE_PIXELS = 64
_POLISH_TRIES = 2


def _distance(offsets: Array) -> Array:
    return safe_sqrt(jnp.sum(offsets**2, axis=-1))


def _disturbed(dice: Dice, truth: Placement, amount: Array, negative: Array) -> tuple[Array, Array]:
    """A centre and size near the truth or, for a negative, on the wrong part of the person."""
    centre, zoom = dice.normal(0.1 * amount, 2), dice.normal(0.15 * amount)
    angle, far = dice.uniform(0, 2 * jnp.pi), dice.uniform(0.65, 1.1)
    stray = far * jnp.stack([jnp.cos(angle), jnp.sin(angle)])
    part = dice.chance(0.4)
    centre = jnp.where(negative, stray * (1 - part * dice.uniform()), centre)
    zoom = jnp.where(
        negative, jnp.where(part, dice.uniform(-1.2, -0.8), dice.uniform(-0.8, 0.1)), zoom
    )
    return truth.centre + truth.size * centre, truth.size * jnp.exp(zoom)


def scan_example(examples: TrainingSet, key: PRNGKeyArray) -> Any:
    """A small scene with a face anywhere in it, mostly of a size within the scanner's octave."""
    dice = Dice(key)
    face = examples.draw(dice)
    octaves = jnp.where(dice.chance(0.8), dice.uniform(-0.65, 0.65), dice.uniform(-1.5, 2.0))
    size, absent = TYPICAL_SIZE * jnp.exp2(octaves), dice.chance(0.15) > 0
    step, truth = face.placement.size / size, face.placement.centre
    frame = Frame(
        truth + step * dice.uniform(-24, 24, 2), step, dice.normal(0.12), 2 * dice.chance(0.5) - 1
    )
    image = examples.augmented_crop(
        dice, face, frame, pixels=_SCENE_PIXELS, span=_SCENE_PIXELS, most_blur=1.0, absent=absent
    )
    return image, frame.to_crop(truth) + (_SCENE_PIXELS - 1) / 2, size, absent


def scan_loss(scanner: Scanner, _: FaceShape, example: Any) -> Loss:
    """Cross-entropy for each cell but borderline ones, and box regression near the face."""
    image, centre, size, absent = example
    found = scanner(image)
    distance = _distance(cell_centres(*image.shape) - centre[None])
    octaves = jnp.abs(jnp.log2(size / TYPICAL_SIZE))
    on = ~absent & (distance < jnp.maximum(5.7, 0.25 * size)) & (octaves < 0.66)
    near = ~absent & (distance < jnp.maximum(9, 0.5 * size)) & (octaves < 1.1)
    wrong = optax.sigmoid_binary_cross_entropy(found.score, on.astype(jnp.float32))
    miss = _distance(found.centre - centre[None]) / size + jnp.abs(jnp.log(found.size / size))
    pointing = jnp.where(near & (octaves < 0.66), jnp.where(on, 1.5, 0.5) * miss, 0)
    return jnp.sum(jnp.where(on | ~near, wrong, 0) + pointing)


def grid_example(examples: TrainingSet, key: PRNGKeyArray) -> Any:
    """A face roughly in the middle of the pose grid's crop, or a negative."""
    dice = Dice(key)
    face, kind = examples.draw(dice), dice.uniform()
    centre, size = _disturbed(dice, face.placement, jnp.array(0.8), kind < 0.1)
    frame = Frame(centre, size, dice.normal(0.12), 2 * dice.chance(0.5) - 1)
    image = examples.augmented_crop(
        dice,
        face,
        frame,
        pixels=pose_grid.PIXELS,
        span=pose_grid.SPAN,
        most_blur=1.1,
        absent=kind > 0.65,
    )
    truth = refiner.to_crop(examples.shape, frame, face.placement, face.landmarks)
    return image, view_to_pose(truth.view), (kind >= 0.1) & (kind <= 0.65)


def grid_loss(grid: pose_grid.PoseGrid, shape: FaceShape, example: Any) -> Loss:
    """Cross-entropy over the grid's poses and "no face"."""
    image, pose, present = example
    similarity = grid(shape, image)
    odds = jax.nn.logsumexp(similarity)
    which = optax.softmax_cross_entropy(similarity, jax.nn.softmax(pose_grid.closeness(pose, 0.17)))
    whether = optax.sigmoid_binary_cross_entropy(odds, present.astype(jnp.float32))
    return 2 * whether + jnp.where(present, 0.5 * which, 0)


def refine_example(examples: TrainingSet, key: PRNGKeyArray) -> Any:
    """A face under a misplaced graph, or a negative."""
    dice = Dice(key)
    face, kind, amount = examples.draw(dice), dice.uniform(), dice.uniform(0.15, 1.1)
    centre, size = _disturbed(dice, face.placement, amount, kind < 0.03)
    # Azimuth and elevation are always well off, or the refiner would learn to keep them.
    turn = dice.normal(0.22 * jnp.stack([1.0, 1.0, amount]), 3)
    pose = view_to_pose(pose_to_view(face.placement.pose) + turn)
    frame, view = refiner.facing_right(Placement(pose, centre, size))
    image = examples.augmented_crop(
        dice,
        face,
        frame,
        pixels=refiner.PIXELS,
        span=refiner.SPAN,
        most_blur=1.7,
        absent=kind > 0.88,
    )
    truth = refiner.to_crop(examples.shape, frame, face.placement, face.landmarks)
    return image, view, truth, (kind >= 0.03) & (kind <= 0.88)


def refine_loss(model: refiner.Refiner, shape: FaceShape, example: Any) -> Loss:
    """Landmark and placement errors after every step, and cross-entropy of face against none."""
    image, view, truth, present = example
    steps, odds = model(shape, image, view, training=True)
    weights = 0.15 + shape.visibility(truth.view)
    miss = jnp.zeros(())
    for step, share in zip(steps, (0.4, 0.6, 1.0), strict=True):
        nodes = jnp.average(_distance(step.landmarks - truth.landmarks), weights=weights)
        frame = _distance(step.centre - truth.centre) + jnp.abs(step.size - truth.size)
        miss += share * (nodes + 0.15 * frame + 0.2 * _distance(step.view - truth.view))
    whether = optax.sigmoid_binary_cross_entropy(odds, present.astype(jnp.float32))
    return jnp.where(present, 10 * miss, 0) + 0.5 * whether


def polish_example(examples: TrainingSet, key: PRNGKeyArray) -> Any:
    """A face under a graph whose nodes are each slightly off."""
    dice = Dice(key)
    face = examples.draw(dice)
    centre, size = _disturbed(dice, face.placement, jnp.array(0.3), jnp.array(False))
    pose = face.placement.pose + dice.normal(0.06, 3)
    frame, view = refiner.facing_right(Placement(pose, centre, size))
    image = examples.augmented_crop(
        dice,
        face,
        frame,
        pixels=polisher.PIXELS,
        span=polisher.SPAN,
        most_blur=1.3,
        absent=jnp.array(False),
    )
    truth = refiner.to_crop(examples.shape, frame, face.placement, face.landmarks).landmarks
    # Several tries on one photo cost far less than as many photos.
    misses = jax.random.normal(dice.key(), (_POLISH_TRIES, *truth.shape), truth.dtype)
    return image, view, truth, dice.uniform(0.005, 0.02, _POLISH_TRIES, 1, 1) * misses


def polish_loss(model: polisher.Polisher, shape: FaceShape, example: Any) -> Loss:
    """The mean landmark error, in hundredths of the face's width."""
    image, view, truth, misses = example
    moved = jax.vmap(lambda miss: model(shape, image, view, truth + miss))(misses)
    return 100 * _distance(moved - truth[None])[:, jnp.array(model.nodes)].mean()
