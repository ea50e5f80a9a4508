import chex
import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from facepose_jax import Placement, from_landmarks, locate, locate_faces, locate_in_box
from facepose_jax.core import stack
from facepose_jax.core.rotations import pose_to_rotation
from facepose_jax.core.sampling import to_gray
from facepose_jax.synthetic import clutter

locate = jax.jit(locate)
EIGHT = [
    "right_eye_outer", "right_eye_inner", "left_eye_inner", "left_eye_outer",
    "nose_tip", "mouth_right", "mouth_left", "chin",
]  # fmt: skip
POSES = [
    (0, 0, 0), (90, 0, 0), (-90, 20, 0), (40, -45, 0), (-20, 45, 10), (10, 0, 30), (-60, -15, -30),
]  # fmt: skip


def degrees_apart(first, second):
    cosine = (np.sum(pose_to_rotation(first) * pose_to_rotation(second)) - 1) / 2
    return np.degrees(np.arccos(np.clip(cosine, -1, 1)))


def landmark_error(location, truth, nodes=True):
    distances = np.linalg.norm(location.landmarks - truth.landmarks, axis=1)
    return distances[truth.visible & nodes].mean() / truth.placement.size


@pytest.mark.parametrize("share", [0.16, 0.4, 0.85])
def test_rendered_faces_are_located_across_pose_and_size(graph, shoot, share):
    unpolished = eqx.tree_at(
        lambda g: g.polisher, graph, jax.tree.map(np.zeros_like, graph.polisher)
    )
    definite = np.isin(np.arange(len(graph.shape.names)), graph.polisher.nodes)
    errors = []
    for pose in POSES:
        photo, truth = shoot(sum(pose) % 7, pose, seed=abs(pose[0]), share=share)
        location, rougher = (locate(g, to_gray(photo)) for g in (graph, unpolished))
        assert location.found, pose
        assert degrees_apart(location.pose, truth.placement.pose) < 12, pose
        assert landmark_error(location, truth) < 0.03, pose
        errors.append([landmark_error(at, truth, definite) for at in (location, rougher)])
    with_polisher, without = np.mean(errors, axis=0)
    assert with_polisher < 0.95 * without


def test_nodes_behind_the_head_or_beyond_the_frame_carry_no_weight(graph, shoot):
    photo, truth = shoot(1, (80, 0, 0))
    node = graph.shape.names.index
    cut = truth.landmarks[node("chin_crease"), 1].astype(int)
    weights = locate(graph, to_gray(photo[:cut])).visibility
    assert (
        weights[node("left_eye_outer")] == weights[node("left_ear")] == weights[node("chin")] == 0
    )
    assert min(weights[node("right_eye_outer")], weights[node("nose_root")]) > 0.9


def test_mirroring_negates_yaw_and_roll_and_swaps_sides(graph, shoot):
    image = to_gray(shoot(2, (50, 10, 15))[0])
    plain, mirrored = locate(graph, image), locate(graph, image[:, ::-1])
    np.testing.assert_allclose(mirrored.pose * np.array([-1, 1, -1]), plain.pose, atol=0.03)
    x, y = mirrored.landmarks[graph.shape.mirror].T
    np.testing.assert_allclose(np.stack([image.shape[1] - 1 - x, y], 1), plain.landmarks, atol=1.5)


def test_pictures_without_a_face_have_none(graph, rng):
    draw = jax.jit(
        lambda key: to_gray(clutter(key, (216, 288))),
        compiler_options={"xla_backend_optimization_level": 2},
    )
    rooms = [draw(key) for key in jax.random.split(jax.random.key(99), 20)]
    plain = [np.zeros((216, 288), "f"), np.ones((216, 288), "f"), rng.random((216, 288), "f")]
    assert not any(locate(graph, image).found for image in plain + rooms)


@pytest.mark.slow
def test_two_faces_are_each_found_once_and_a_box_picks_one(graph, shoot):
    (left, first), (right, second) = shoot(1, (-30, 0, 0)), shoot(2, (70, 0, 0), share=0.25)
    image = to_gray(np.hstack([left, right]))
    centres = np.array([first.placement.centre, second.placement.centre + np.array([288, 0])])
    faces = jax.jit(locate_faces, static_argnames="faces")(graph, image, faces=4)
    found = np.array(faces.placement.centre[faces.found])
    np.testing.assert_allclose(found[np.argsort(found[:, 0])], centres, atol=6)
    for centre, reach in zip(centres, (35, 50), strict=True):
        box = jnp.concatenate([centre + 8 - reach, centre + 8 + reach])
        np.testing.assert_allclose(
            jax.jit(locate_in_box)(graph, image, box).placement.centre, centre, atol=6
        )


def test_own_landmarks_give_the_pose_and_the_missing_nodes(graph, rng):
    shape, fit = graph.shape, jax.jit(from_landmarks, static_argnames="image_shape")
    for pose in np.radians(rng.uniform(-1, 1, (12, 3)) * (90, 45, 30)):
        true = Placement(jnp.array(pose), jnp.array([200.0, 150]), jnp.array(90.0)).project(
            shape.nodes
        )
        location = fit(
            shape, np.where(np.isin(shape.names, EIGHT)[:, None], true, np.nan), (300, 400)
        )
        assert location.found
        np.testing.assert_allclose(location.pose, pose, atol=1e-3)
        np.testing.assert_allclose(location.landmarks, true, atol=0.1)
    assert degrees_apart(fit(shape, np.round(true).astype(int), (300, 400)).pose, pose) < 1
    too_few = np.where(np.isin(shape.names, EIGHT[:2])[:, None], true, np.nan)
    assert not fit(shape, too_few, (300, 400)).found


def test_a_batch_equals_its_photos_one_by_one(graph, shoot):
    images = np.stack([to_gray(shoot(1, (yaw, 0, 0))[0]) for yaw in (-40, 60)])
    together = jax.jit(jax.vmap(locate, (None, 0)))(graph, images)
    chex.assert_trees_all_close(together, stack(locate(graph, i) for i in images), atol=0.02)


@pytest.mark.parametrize("image", [np.zeros((40, 40, 3), "f"), np.zeros((40, 40), np.uint8)])
def test_colour_or_integer_images_are_refused(graph, image):
    with pytest.raises(ValueError, match="gray float"):
        locate(graph, image)
