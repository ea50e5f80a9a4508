"""Trains the graph's occlusion detector on faces with drawn covers, and then on real ones too."""

from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

import facepose_jax as fp
from experiments import data
from experiments.training.backgrounds import training_backgrounds
from experiments.training.conditions import spoiled
from experiments.training.photos import london_portraits
from experiments.training.renders import rendered_portraits
from facepose_jax.core.maths import smoothstep
from facepose_jax.core.placement import Placement
from facepose_jax.core.random import RandomStream
from facepose_jax.core.rotations import view_to_pose
from facepose_jax.core.sampling import blur, crop, pyramid, sample
from facepose_jax.core.trees import concatenate, map_images, stack, take
from facepose_jax.graph import FaceGraph, FaceShape, Portrait, refiner
from facepose_jax.graph.fitting import place_at_pose
from facepose_jax.graph.occlusion import (
    PIXELS,
    SPAN,
    OcclusionDetector,
    untrained_occlusion_detector,
)
from facepose_jax.graph.training.train import optimiser_for

_ZOOM, _MIDDLE = PIXELS / SPAN, (PIXELS - 1) / 2
# How far a node's Gabor jet reaches, in face widths.
_REACH = 0.055
_BLOCK, _BATCH = 500, 64


def located_portraits(graph: FaceGraph, *folders: str) -> Portrait:
    """The faces that `graph` is sure of in these folders of `open_faces`, model-labelled by it."""
    recognizer, cut = replace(fp.default_recognizer(), graph=graph), jax.jit(fp.graph.portrait)
    portraits = []
    for result in fp.examine(
        [data.root() / "open_faces" / x for x in folders], recognizer=recognizer
    ):
        if (at := result.location) is not None and at.confidence > 0.75:
            # One size, so that there is one shape to compile.
            image = fp.read_image(result.photo)[:320, :320]
            image = np.pad(image, [(0, 320 - length) for length in image.shape], "edge")
            portraits.append(cut(graph.shape, image, at.landmarks, pose=at.pose))
    return stack(portraits)


def _crop(shape: FaceShape, one: Portrait, stream: RandomStream, jitter: float) -> tuple:
    """The upright crop, its matte, the graph in its units, and whether it was mirrored."""
    truth = place_at_pose(shape, one.landmarks, one.pose)
    centre = truth.centre + truth.size * stream.normal(jitter, 2)
    size, pose = (
        truth.size * jnp.exp(stream.normal(2 * jitter)),
        one.pose + stream.normal(3 * jitter, 3),
    )
    frame, _ = refiner.facing_right(Placement(pose, centre, size))
    layers = (
        crop(pyramid(x / 255), frame, pixels=PIXELS, span=SPAN) for x in (one.image, one.matte)
    )
    return *layers, refiner.to_crop(shape, frame, truth, one.landmarks), frame.side < 0


def _example(shape: FaceShape, one: Portrait, seen: Array, background: Array, key: Array) -> tuple:
    """A crop as bytes, its landmarks, how far each node is seen, and how much that counts."""
    stream = RandomStream(key)
    person, matte, graph, mirrored = _crop(shape, one, stream, 0.02)
    texture = background / 255
    at = Placement(view_to_pose(graph.view), _MIDDLE + _ZOOM * graph.centre, _ZOOM * graph.size)
    points = _MIDDLE + _ZOOM * graph.landmarks
    image, useless = spoiled(
        stream.key(), shape, person + (1 - matte) * texture, at, points, texture
    )
    drawn = smoothstep(sample(blur(useless, _REACH * _ZOOM), points), 0.35, 0.1)
    # Under a cover the graph's own landmarks are a little off.
    landmarks = graph.landmarks + stream.normal(0.01, 2)[None]
    label = drawn * jnp.where(mirrored, seen[shape.mirror], seen)
    pixels = jnp.round(255 * jnp.clip(image, 0, 1)).astype(jnp.uint8)
    return pixels, landmarks, label, shape.visibility(graph.view)


@jax.jit
def _block(shape: FaceShape, *each: object) -> tuple:
    return map_images(lambda one: _example(shape, *one), each)


def _examples(
    shape: FaceShape, faces: Portrait, count: int, seen: np.ndarray | None = None
) -> tuple:
    """`seen` says which of each portrait's nodes show to begin with; by default all."""
    rng, scenes = np.random.default_rng(count + len(faces.pose)), training_backgrounds(300)
    seen = np.ones(faces.landmarks.shape[:2], np.float32) if seen is None else seen

    def block(rows: np.ndarray) -> tuple:
        top, left = rng.integers(256 - 2 * PIXELS, size=2)
        behind = rng.choice(scenes[:, top:, left:][:, : 2 * PIXELS : 2, : 2 * PIXELS : 2], _BLOCK)
        keys = jax.random.split(jax.random.key(rng.integers(2**31)), _BLOCK)
        return jax.device_get(_block(shape, take(faces, rows), seen[rows], behind, keys))

    return concatenate(map(block, rng.integers(len(seen), size=(count // _BLOCK, _BLOCK))))


def _trained(detector: OcclusionDetector, examples: tuple, steps: int) -> OcclusionDetector:
    optimiser, rng = optimiser_for(steps, 4e-3), np.random.default_rng(steps)

    @jax.jit
    def step(detector: OcclusionDetector, state: object, batch: tuple) -> tuple:
        def loss(detector: OcclusionDetector) -> Array:
            images, landmarks, labels, weights = batch
            odds = jax.vmap(detector)(images / 255, landmarks)
            return jnp.average(optax.sigmoid_binary_cross_entropy(odds, labels), weights=weights)

        value, gradient = jax.value_and_grad(loss)(detector)
        updates, state = optimiser.update(gradient, state, detector)
        return optax.apply_updates(detector, updates), state, value

    state, losses = optimiser.init(detector), []
    for rows in rng.integers(len(examples[0]), size=(steps, _BATCH)):
        detector, state, value = step(detector, state, take(examples, rows))
        losses.append(float(value))
    print(f"occlusion, {steps} steps: {np.mean(losses[-200:]):.4f}", flush=True)
    return detector


@jax.jit
def seen_in(detector: OcclusionDetector, shape: FaceShape, portraits: Portrait) -> Array:
    """The probability that each portrait's nodes are seen."""

    def one(portrait: Portrait) -> Array:
        person, _, graph, mirrored = _crop(shape, portrait, RandomStream(jax.random.key(0)), 0.0)
        seen = jax.nn.sigmoid(detector(person, graph.landmarks))
        return jnp.where(mirrored, seen[shape.mirror], seen)

    return map_images(one, portraits)


def _sharpened(seen: np.ndarray, names: tuple[str, ...]) -> np.ndarray:
    """Labels from probabilities. Where the eyes seem covered, all that sunglasses cover is."""
    words = [set(name.split("_")) for name in names]
    eyes = np.array(["eye" in own for own in words])
    near = eyes | [bool(own & {"brow", "root", "cheekbone"}) for own in words]
    shaded = seen[:, eyes].mean(axis=1, keepdims=True) < 0.5
    return np.float32((seen > np.where(shaded & near, 0.9, 0.3)) & ~(shaded & eyes))


def occlusion_detector(graph: FaceGraph) -> OcclusionDetector:
    """Some everyday faces wear real covers, so they join once a first detector labels them."""
    shape, draw = graph.shape, partial(_examples, graph.shape)
    bare = concatenate(
        [
            draw(located_portraits(graph, "congress", "faker"), 24000),
            draw(london_portraits(), 8000),
            draw(take(rendered_portraits("london", 3000), slice(6000)), 10000),
            draw(take(rendered_portraits("procedural", 2400), slice(4000)), 6000),
        ]
    )
    first = _trained(untrained_occlusion_detector(jax.random.key(0), len(shape.names)), bare, 3000)
    everyday = located_portraits(graph, "sfhq_t2i", "fairface")
    seen = _sharpened(np.asarray(seen_in(first, shape, everyday)), shape.names)
    return _trained(first, concatenate([bare, draw(everyday, 32000, seen)]), 5000)
