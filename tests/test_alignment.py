from dataclasses import replace

import jax
import numpy as np
import pytest
from PIL import Image
from skimage.transform import estimate_transform, warp

import facepose_jax as fp
from facepose_jax.detection.canvases import window
from facepose_jax.features import Alignment, five_point_alignment, pose_alignment

# InsightFace's published template.
ARCFACE = [
    (38.2946, 51.6963), (73.5318, 51.5014), (56.0252, 71.7366),
    (41.5493, 92.3655), (70.7299, 92.2041)
]  # fmt: skip
CUT, FRAME = jax.jit(Alignment.cut), jax.jit(Alignment.frame)
_project = jax.jit(fp.Placement.project)


def head(graph, degrees, centre=(100, 90), size=70):
    placement = fp.Placement(*map(np.float32, (np.radians(degrees), centre, size)))
    points = np.asarray(_project(placement, graph.shape.nodes))
    return fp.Location(placement, points, np.ones(47, "f4"), np.zeros(4, "f4"), np.float32(1))


@pytest.fixture(scope="module")
def image():
    y, x = np.mgrid[:180, :200]
    return np.float32(0.5 + 0.5 * np.sin(np.stack([x / 9, y / 7, (x + y) / 11], axis=-1)))


@pytest.mark.parametrize("centre", [(100, 90), (15, 160)])
def test_the_five_point_crop_is_scikit_images(graph, image, centre):
    alignment, at = five_point_alignment(graph.shape), head(graph, (35, 10, 20), centre)
    fit = estimate_transform("similarity", at.landmarks[list(alignment.nodes)], np.array(ARCFACE))
    expected = warp(image, fit.inverse, output_shape=(112, 112), order=1)
    np.testing.assert_allclose(CUT(alignment, image, at), expected, atol=2e-3)


def test_from_the_front_the_pose_template_is_arcfaces(graph, image):
    at = head(graph, (0, 0, 15))
    crops = [CUT(make(graph.shape), image, at) for make in (five_point_alignment, pose_alignment)]
    np.testing.assert_allclose(*crops, atol=1e-4)


@pytest.mark.parametrize("yaw", [-90, 60, 90])
def test_a_profile_keeps_its_size_and_stays_upright(graph, yaw):
    def frames(make):
        return [FRAME(make(graph.shape), head(graph, (own, 0, 0))) for own in (0, yaw)]

    front, side = frames(pose_alignment)
    assert side.step / front.step == pytest.approx(1, abs=0.05) and abs(side.spin) < 0.1
    front, side = frames(five_point_alignment)
    assert abs(yaw) < 90 or side.step / front.step > 1.08


def test_the_location_in_the_crop_lies_on_the_template(graph, image):
    alignment = pose_alignment(graph.shape)
    _, moved = jax.jit(Alignment.__call__)(alignment, image, head(graph, (0, 0, 40)))
    np.testing.assert_allclose(np.asarray(moved.landmarks)[list(alignment.nodes)], ARCFACE, atol=4)
    np.testing.assert_allclose(
        _project(moved.placement, graph.shape.nodes), moved.landmarks, atol=1e-3
    )


def test_a_window_gives_the_crop_of_the_whole_photo_with_its_black_border(graph, image):
    alignment, at = pose_alignment(graph.shape), head(graph, (20, 0, 10), (190, 170))
    canvas = window(Image.fromarray(np.uint8(255 * image)), at.placement, alignment, colour=True)
    crop = jax.jit(lambda canvas: alignment.cut(canvas.image, canvas.location_here(at)))(canvas)
    np.testing.assert_allclose(crop, CUT(alignment, image, at), atol=0.005)
    assert not crop[-1, -1].any()


def test_a_graph_without_the_five_points_is_refused(graph):
    names = tuple(name.replace("nose_tip", "snout") for name in graph.shape.names)
    with pytest.raises(ValueError, match="no node named nose_tip"):
        pose_alignment(replace(graph.shape, names=names))
