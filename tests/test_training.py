from collections import defaultdict
from dataclasses import replace
from functools import partial

import jax
import numpy as np
import pytest

from facepose_jax.core.sampling import sample, to_gray
from facepose_jax.core.trees import map_images, stack
from facepose_jax.graph import Steps, from_landmarks, locate, portrait, train_graph, untrained_graph
from facepose_jax.graph.training import examples, losses
from facepose_jax.graph.training.covers import KINDS, cover
from facepose_jax.graph.training.hard_negatives import mine
from facepose_jax.graph.training.training_set import training_set


@pytest.mark.slow
def test_training_from_labelled_images_lowers_every_levels_loss(graph, shoot, rng):
    shape, cut, portraits = graph.shape, jax.jit(portrait), []
    for yaw in range(-75, 76, 30):
        photo, truth = shoot(1, (yaw, 0, 0))
        landmarks = np.where(truth.visible[:, None], truth.landmarks, np.nan)
        portraits.append(cut(shape, to_gray(photo), landmarks, matte=truth.matte))
        assert abs(np.degrees(portraits[-1].pose[0]) - yaw) < 10
        assert np.abs(portraits[-1].landmarks.mean(axis=0) - 79.5).max() < 12

    curves = defaultdict(list)
    start = untrained_graph(shape, jax.random.key(0))
    trained = train_graph(
        start,
        jax.tree.map(lambda *x: np.stack(x), *portraits),
        rng.integers(100, 140, (4, 64, 64), np.uint8),
        jax.random.key(1),
        steps=Steps(120, 120, 120, 120),
        batch=16,
        report=lambda level, step, loss: curves[level].append(loss),
    )
    assert list(curves) == ["scanner", "pose_grid", "refiner", "polisher"]
    for level, curve in curves.items():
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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
def test_hard_cases_are_labelled_as_the_shipped_graph_sees_them(graph, shoot, rng):
    shots = [shoot(1, (yaw, 0, 0)) for yaw in (-60, 0, 30)]
    cut = jax.jit(portrait)
    portraits = stack(cut(graph.shape, to_gray(p), t.landmarks, matte=t.matte) for p, t in shots)
    data = training_set(graph.shape, portraits, np.ones(3), rng.integers(0, 256, (4, 64, 64), "u1"))
    negatives = mine(graph, data.backgrounds, ranked=True)
    data = replace(data, hard_negatives=negatives, hard_cases=True)
    keys = jax.random.split(jax.random.key(0), 200)

    images, _, present = jax.jit(partial(map_images, partial(examples.grid_example, data)))(keys)
    assert images.min() >= 0 and images.max() <= 1 and 0.35 < present.mean() < 0.65
    odds = jax.nn.logsumexp(jax.vmap(graph.pose_grid, (None, 0))(graph.shape, images), axis=1)
    assert np.mean((odds > 0) == present) > 0.8

    scenes = jax.jit(partial(map_images, partial(examples.scan_example, data)))(keys)
    loss = jax.jit(jax.vmap(losses.scan_loss, (None, None, 0)))
    shifted = [(image, centres + 12, sizes) for image, centres, sizes in scenes]
    right, wrong = (loss(graph.scanner, graph.shape, s).mean() for s in (scenes, shifted))
    assert right < 0.5 * wrong


def test_the_shipped_graph_finds_leaning_and_covered_faces_and_no_upside_down_one(graph, shoot):
    find, draw = jax.jit(locate), jax.jit(cover)
    for person in range(3):
        for roll in -45, 45:
            found = find(graph, to_gray(shoot(person, (0, 0, roll))[0]))
            assert found.found and abs(np.degrees(found.pose[2]) - roll) < 8
        photo, truth = shoot(person, (20, 0, 0))
        image = to_gray(photo)
        assert not find(graph, image[::-1, ::-1]).found
        at = find(graph, image).placement
        for kind in range(len(KINDS)):
            key = jax.random.key(4 * person + kind)
            found = find(graph, draw(key, graph.shape, image, at, truth.landmarks, kind=kind)[0])
            assert (
                found.found and np.linalg.norm(found.placement.centre - at.centre) < 0.1 * at.size
            )
