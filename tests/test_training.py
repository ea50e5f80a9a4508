from collections import defaultdict

import jax
import numpy as np
import pytest

from facepose_jax.core.sampling import to_gray
from facepose_jax.graph import Steps, portrait, train_graph, untrained_graph


def test_training_from_labelled_images_lowers_every_levels_loss(graph, shoot, rng):
    shape, cut, portraits = graph.shape, jax.jit(portrait), []
    for yaw in range(-75, 76, 30):
        photo, truth = shoot(1, (yaw, 0, 0))
        landmarks = np.where(truth.visible[:, None], truth.landmarks, np.nan)
        portraits.append(cut(shape, to_gray(photo), landmarks, matte=truth.matte))
        assert abs(np.degrees(portraits[-1].pose[0]) - yaw) < 10
        assert np.abs(portraits[-1].landmarks.mean(axis=0) - 79.5).max() < 12

    losses = defaultdict(list)
    start = untrained_graph(shape, jax.random.key(0))
    trained = train_graph(
        start,
        jax.tree.map(lambda *x: np.stack(x), *portraits),
        rng.integers(100, 140, (4, 64, 64), np.uint8),
        jax.random.key(1),
        steps=Steps(120, 120, 120, 120),
        batch=16,
        report=lambda level, step, loss: losses[level].append(loss),
    )
    assert list(losses) == ["scanner", "pose_grid", "refiner", "polisher"]
    for level, curve in losses.items():
        assert np.mean(curve[-15:]) < 0.8 * np.mean(curve[:10]), level
        after, before = (jax.tree.leaves(getattr(g, level))[0] for g in (trained, start))
        assert not np.allclose(after, before)


def test_a_portrait_with_too_few_landmarks_is_named(graph):
    landmarks = np.full((2, len(graph.shape.names), 2), np.nan, np.float32)
    landmarks[0], landmarks[1, :2] = 30 + 20 * graph.shape.nodes[:, :2], [(20, 20), (30, 40)]
    portraits = jax.jit(jax.vmap(portrait, (None, None, 0)))(
        graph.shape, np.zeros((64, 64), "f"), landmarks
    )
    with pytest.raises(ValueError, match=r"four known landmarks: \[1\]"):
        train_graph(graph, portraits, np.zeros((1, 64, 64), np.uint8), jax.random.key(0))
