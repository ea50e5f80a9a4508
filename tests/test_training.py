from collections import defaultdict
from functools import partial

import jax
import numpy as np
import pytest

from facepose_jax.core.sampling import sample, to_gray
from facepose_jax.graph import Steps, from_landmarks, portrait, train_graph, untrained_graph
from facepose_jax.graph.training.covers import KINDS, cover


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


@pytest.mark.parametrize(
    ("kind", "covered", "bare"),
    [
        ("sunglasses", "right_eye", "chin"),
        ("mask", "lower_lip", "right_brow"),
        ("hat", "forehead", "chin"),
    ],
)
def test_a_cover_lies_on_its_part_of_the_face_at_any_pose(graph, shoot, kind, covered, bare):
    draw = jax.jit(jax.vmap(partial(cover, kind=kind), (0, None, None, None, None)))
    for pose in (0, 0, 0), (40, 10, -25), (75, -10, 0):
        photo, truth = shoot(1, pose)
        image, keys = to_gray(photo), jax.random.split(jax.random.key(0), 16)
        placement = from_landmarks(graph.shape, truth.landmarks, image.shape).placement
        images, masks = draw(keys, graph.shape, image, placement, truth.landmarks)
        assert 0 <= images.min() <= images.max() <= 1 and 0 <= masks.min() <= masks.max() <= 1
        points = truth.landmarks[np.array([graph.shape.names.index(n) for n in (covered, bare)])]
        on, off = np.mean([sample(mask, points) for mask in masks], axis=0)
        assert on > 0.7 and off < 0.1, pose


def test_a_cover_can_be_chosen_by_a_traced_index_and_not_by_a_wrong_name(graph, shoot):
    photo, truth = shoot(1, (20, 0, 0))
    image = to_gray(photo)
    placement = from_landmarks(graph.shape, truth.landmarks, image.shape).placement
    draw = partial(cover, jax.random.key(0), graph.shape, image, placement, truth.landmarks)
    by_index = jax.jit(lambda index: draw(kind=index, background=image[::-1])[1])
    areas = {float(by_index(index).sum()) for index in range(len(KINDS))}
    assert len(areas) == len(KINDS) and min(areas) > 0.05 * placement.size**2
    with pytest.raises(ValueError, match="sunglasses, mask, hat, hand"):
        draw(kind="scarf")
