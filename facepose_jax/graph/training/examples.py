"""A random training example for each level of the cascade.

Each level's crops are misaligned by about the error of the level before it.
"""

from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from facepose_jax.core.placement import Placement
from facepose_jax.core.random import RandomStream
from facepose_jax.core.rotations import pose_to_view, view_to_pose
from facepose_jax.core.sampling import Frame
from facepose_jax.graph import polisher, pose_grid, refiner
from facepose_jax.graph.scan import TYPICAL_SIZE
from facepose_jax.graph.training.augment import Patch
from facepose_jax.graph.training.hard_cases import hard_crop
from facepose_jax.graph.training.misalignment import (
    disturbed,
    frame_spin,
    misaligned,
    one_of,
    turned_over,
)
from facepose_jax.graph.training.training_set import Example, TrainingSet

_SCENE_PIXELS, _TIGHT_PIXELS = 64, 24
_POLISH_TRIES = 2


def _crop(
    stream: RandomStream, examples: TrainingSet, face: Example, frame: Frame, **options: Any
) -> tuple[Patch, Placement]:
    """An augmented crop, and a bystander in its pixels. Without one, the size is zero."""
    if examples.hard_cases:
        return hard_crop(stream, examples, face, frame, **options)
    nobody = jax.tree.map(jnp.zeros_like, face.placement)
    return examples.augmented_crop(stream, face, frame, **options), nobody


def scan_example(examples: TrainingSet, key: PRNGKeyArray) -> Any:
    """Small scenes, each with its faces' centres and sizes, mostly within the scanner's octave."""
    stream, hard = RandomStream(key), examples.hard_cases
    face = examples.draw(stream)
    octaves = jnp.where(stream.chance(0.8), stream.uniform(-0.65, 0.65), stream.uniform(-1.5, 2.0))
    octaves = jnp.where(stream.chance(0.08 * hard), stream.uniform(-2.2, -1.0), octaves)
    size, absent = TYPICAL_SIZE * jnp.exp2(octaves), stream.chance(0.2 if hard else 0.15) > 0
    step, truth = face.placement.size / size, face.placement.centre
    frame = Frame(truth, step, frame_spin(stream, examples, face), 2 * stream.chance(0.5) - 1)
    reach = 29 if hard else 24
    frame = replace(frame, centre=frame.to_image(stream.uniform(-reach, reach, 2)))
    image, bystander = _crop(
        stream, examples, face, frame, pixels=_SCENE_PIXELS, span=_SCENE_PIXELS, most_blur=1.0,
        absent=absent, false_face=examples.false_face(stream, TYPICAL_SIZE),
    )  # fmt: skip
    centres = jnp.stack([frame.to_crop(truth) + (_SCENE_PIXELS - 1) / 2, bystander.centre])
    sizes = jnp.stack([jnp.where(absent, 0, size), bystander.size])
    if not hard:
        return [(image, centres, sizes)]
    # A face that fills its photo is seen at the top of the pyramid, with padding on every side.
    corner = centres[0] - _TIGHT_PIXELS / 2 + stream.uniform(-4, 5, 2)
    corner = jnp.where(
        stream.chance(0.6), corner, stream.uniform(0, _SCENE_PIXELS - _TIGHT_PIXELS, 2)
    )
    x, y = jnp.clip(corner, 0, _SCENE_PIXELS - _TIGHT_PIXELS).astype(jnp.int32)
    tight = jax.lax.dynamic_slice(image, (y, x), (_TIGHT_PIXELS, _TIGHT_PIXELS))
    return [(image, centres, sizes), (tight, centres - jnp.array([[x, y]], sizes.dtype), sizes)]


def grid_example(examples: TrainingSet, key: PRNGKeyArray) -> Any:
    """A face roughly in the middle of the pose grid's crop, or a negative."""
    stream = RandomStream(key)
    face = examples.draw(stream)
    stray, absent, turned = one_of(
        stream, *((0.14, 0.3, 0.07) if examples.hard_cases else (0.1, 0.35, 0))
    )
    centre, size = misaligned(stream, examples, face, jnp.array(0.8), stray)
    over = pose_to_view(face.placement.pose)[2] + turned_over(stream, 1.4)
    spin = jnp.where(turned, over, frame_spin(stream, examples, face))
    frame = Frame(centre, size, spin, 2 * stream.chance(0.5) - 1)
    image, _ = _crop(
        stream, examples, face, frame, pixels=pose_grid.PIXELS, span=pose_grid.SPAN, most_blur=1.1,
        absent=absent, false_face=examples.false_face(stream, 1.0),
    )  # fmt: skip
    truth = refiner.to_crop(examples.shape, frame, face.placement, face.landmarks)
    return image, view_to_pose(truth.view), ~(stray | absent | turned)


def refine_example(examples: TrainingSet, key: PRNGKeyArray) -> Any:
    """A face under a misaligned graph, or a negative; and the weight of telling them apart."""
    stream, hard = RandomStream(key), examples.hard_cases
    face, amount = examples.draw(stream), stream.uniform(0.15, 1.1)
    stray, absent, turned = one_of(stream, *((0.08, 0.25, 0.06) if hard else (0.03, 0.12, 0)))
    centre, size = misaligned(stream, examples, face, amount, stray)
    # Azimuth and elevation are always well off, or the refiner would learn to keep them.
    error = stream.normal(0.22 * jnp.stack([1.0, 1.0, amount]), 3)
    if hard:
        # The pose grid stops at a roll of 30°, and may take any view of what is no upright face.
        error *= jnp.where(stream.chance(0.1), 1.7, 1)
        wild = jnp.append(stream.normal(0.6, 2), turned_over(stream, 1.2))
        error = jnp.where(turned, wild, error * jnp.where(stray, 2, 1))
    pose = view_to_pose(pose_to_view(face.placement.pose) + error)
    frame, view = refiner.facing_right(Placement(pose, centre, size))
    false_face = examples.false_face(stream, 1.0)
    if hard and examples.hard_negatives is not None:
        index, spot = examples.hard_negatives.draw(stream)
        false_frame, false_view = refiner.facing_right(spot)
        false_face, view = (index, false_frame), jnp.where(absent, false_view, view)
    image, _ = _crop(
        stream, examples, face, frame, pixels=refiner.PIXELS, span=refiner.SPAN, most_blur=1.7,
        absent=absent, false_face=false_face,
    )  # fmt: skip
    truth = refiner.to_crop(examples.shape, frame, face.placement, face.landmarks)
    return image, view, truth, ~(stray | absent | turned), jnp.array(2.0 if hard else 0.5)


def polish_example(examples: TrainingSet, key: PRNGKeyArray) -> Any:
    """A face under a graph whose nodes are each slightly off."""
    stream = RandomStream(key)
    face = examples.draw(stream)
    centre, size = disturbed(stream, face.placement, jnp.array(0.3), jnp.array(False))
    pose = face.placement.pose + stream.normal(0.06, 3)
    frame, view = refiner.facing_right(Placement(pose, centre, size))
    image = examples.augmented_crop(
        stream,
        face,
        frame,
        pixels=polisher.PIXELS,
        span=polisher.SPAN,
        most_blur=1.3,
        absent=jnp.array(False),
    )
    truth = refiner.to_crop(examples.shape, frame, face.placement, face.landmarks).landmarks
    # Several tries on one photo cost far less than as many photos.
    misses = jax.random.normal(stream.key(), (_POLISH_TRIES, *truth.shape), truth.dtype)
    return image, view, truth, stream.uniform(0.005, 0.02, _POLISH_TRIES, 1, 1) * misses
