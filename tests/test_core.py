import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

from facepose_jax.core import maths, rotations, sampling, solvers
from facepose_jax.core.placement import Placement


def test_rotations_match_scipy(rng):
    for a, b, c in rng.uniform(-1.4, 1.4, (10, 3)):
        angles = jnp.array([a, b, c])
        pose = Rotation.from_euler("YXZ", [a, -b, -c]).as_matrix()
        view = Rotation.from_euler("ZXY", [-c, -b, a]).as_matrix()
        np.testing.assert_allclose(rotations.pose_to_rotation(angles), pose, atol=1e-6)
        np.testing.assert_allclose(rotations.view_to_rotation(angles), view, atol=1e-6)
        np.testing.assert_allclose(rotations.rotation_to_pose(pose), angles, atol=1e-5)
        np.testing.assert_allclose(rotations.rotation_to_view(view), angles, atol=1e-5)


def test_signs_of_the_angles():
    def moved(pose, point):
        placement = Placement(jnp.array(pose), jnp.zeros(2), jnp.ones(()))
        return placement.project(jnp.array([point]))[0]

    nose, crown = [0.0, 0, 1], [0.0, 1, 0]
    assert moved([0.3, 0, 0], nose)[0] > 0
    assert moved([0, 0.3, 0], nose)[1] < 0
    assert moved([0, 0, 0.3], crown)[0] > 0


def test_pitch_in_profile_is_spin():
    view = rotations.pose_to_view(jnp.array([np.pi / 2, 0.4, 0]))
    np.testing.assert_allclose(view, [np.pi / 2, 0, -0.4], atol=1e-6)


@pytest.mark.parametrize(
    "function",
    [
        maths.safe_sqrt,
        maths.unit,
        lambda x: maths.safe_angle(x, x),
        lambda x: maths.safe_divide(x, x),
    ],
)
def test_gradients_are_finite_at_zero(function):
    assert np.isfinite(jax.grad(lambda x: function(x).sum())(jnp.zeros(3))).all()


@pytest.mark.parametrize("shape", [(9, 13), (1, 5), (1, 1)])
def test_sampling_matches_scipy(rng, shape):
    image, points = rng.random(shape), rng.uniform(-3, 16, (200, 2))
    expected = ndimage.map_coordinates(image, points.T[::-1], order=1, mode="nearest")
    np.testing.assert_allclose(
        sampling.sample(jnp.array(image), jnp.array(points)), expected, atol=1e-5
    )


@pytest.mark.parametrize("step", [0.6, 1.7, 5.0])
@pytest.mark.parametrize("side", [1.0, -1.0])
def test_a_crop_shows_the_pixels_that_its_frame_names(step, side):
    x, y = np.moveaxis(sampling.pixel_grid(200, 240), -1, 0)
    frame = sampling.Frame(*map(jnp.array, ([120.3, 99.0], step, 0.5, side)))
    points = jnp.array(sampling.pixel_grid(16, 16) - 7.5)
    seen = [
        sampling.crop(sampling.pyramid(jnp.array(r)), frame, pixels=16, span=16) for r in (x, y)
    ]
    np.testing.assert_allclose(np.stack(seen, -1), frame.to_image(points), atol=1e-3)
    np.testing.assert_allclose(frame.to_crop(frame.to_image(points)), points, atol=1e-4)


def test_a_reduced_crop_does_not_alias():
    board = jnp.array(np.indices((256, 256)).sum(axis=0) % 2, jnp.float32)
    frame = sampling.Frame(*map(jnp.array, ([128.5, 128.5], 4.0, 0.1, 1.0)))
    assert np.ptp(sampling.crop(sampling.pyramid(board), frame, pixels=32, span=32)) < 1e-5


@pytest.mark.parametrize(("rows", "terms"), [(30, 4), (2, 6), (200, 60)])
def test_solvers_match_numpy(rng, rows, terms):
    design, ridge = rng.normal(size=(rows, terms)), rng.uniform(0.1, 1, terms)
    normal = design.T @ design + np.diag(ridge)
    expected = np.linalg.solve(normal, design.T)
    found = solvers.ridge_solver(jnp.array(design), jnp.array(ridge))
    np.testing.assert_allclose(found, expected, atol=1e-5)
    found = solvers.solve_positive(jnp.array(normal), jnp.array(design.T))
    np.testing.assert_allclose(found, expected, atol=1e-5)
