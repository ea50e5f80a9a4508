import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from facepose_jax import default_head_model
from facepose_jax.implicit import LinearBasis, PiecewiseBasis, fit_analysis, yaw_pieces

fit_analysis, answer = jax.jit(fit_analysis), jax.jit(lambda mapping, points: mapping(points))
BASES = [LinearBasis(3), yaw_pieces(5, angles=3, reach=1.0)]


def turned_heads(rng, count, people):
    """Poses, and the landmarks of random people at any position and scale."""
    model = jax.device_get(default_head_model())
    identities = rng.normal(size=(people, len(model.identity)))[np.arange(count) % people]
    nodes = model.mean[model.nodes] + np.tensordot(identities, model.identity[:, model.nodes], 1)
    poses = np.radians(rng.uniform(-1, 1, (count, 3)) * (55, 15, 10))
    turns = Rotation.from_euler("YXZ", poses * (1, -1, -1)).as_matrix()
    points = np.einsum("vij,vnj->vni", turns, nodes)[..., :2] * (1, -1)
    points = points * rng.uniform(2, 20, (count, 1, 1)) + rng.uniform(0, 500, (count, 1, 2))
    return jnp.array(poses), jnp.array(points)


def test_the_linear_mapping_is_least_squares_on_cosine_and_sine(rng):
    angles, points = rng.uniform(-1, 1, (60, 2)), rng.normal(size=(60, 4, 2))
    shapes = (points - points.mean(axis=1, keepdims=True)).reshape(60, -1)
    design = np.column_stack([np.ones(60), shapes / np.linalg.norm(shapes, axis=1, keepdims=True)])
    expected = np.angle(design @ np.linalg.lstsq(design, np.exp(1j * angles), 1e-9)[0])
    mapping = fit_analysis(LinearBasis(2), jnp.array(angles), jnp.array(points))
    np.testing.assert_allclose(jax.vmap(mapping)(jnp.array(points)), expected, atol=1e-3)


@pytest.mark.parametrize(("people", "degrees"), [(1, 0.1), (1200, 1.0)])
def test_pieces_give_the_pose_of_unseen_views_and_people(rng, people, degrees):
    poses, points = turned_heads(rng, 1200, people)
    errors = []
    for basis in BASES:
        mapping = fit_analysis(basis, poses[:1000], points[:1000])
        errors.append(np.degrees(np.abs(jax.vmap(mapping)(points[1000:]) - poses[1000:])).mean())
    assert errors[1] < min(degrees, errors[0])


def test_the_piecewise_answer_solves_equation_5_wherever_the_face_is(rng):
    poses, points = turned_heads(rng, 300, 30)
    mapping = fit_analysis(BASES[1], poses, points)
    one_piece = PiecewiseBasis(jnp.zeros((1, 3)), jnp.ones(1))
    for landmarks in points[:5]:
        pose = answer(mapping, landmarks)
        pieces = [
            answer(type(mapping)(one_piece, mapping.coefficients[:, k, None]), landmarks)
            for k in range(5)
        ]
        np.testing.assert_allclose(BASES[1].weights(pose) @ np.array(pieces), pose, atol=1e-5)
        np.testing.assert_allclose(answer(mapping, 0.3 * landmarks - 40), pose, atol=1e-3)


@pytest.mark.parametrize("basis", BASES)
def test_padding_is_ignored_and_gradients_are_finite_on_a_point(rng, basis):
    poses, points = turned_heads(rng, 200, 5)
    used = jnp.arange(200) < 150
    padded = fit_analysis(
        basis, poses, jnp.where(used[:, None, None], points, np.nan), weights=used
    )
    plain = fit_analysis(basis, poses[:150], points[:150])
    np.testing.assert_allclose(answer(padded, points[-1]), answer(plain, points[-1]), atol=1e-3)
    assert np.isfinite(jax.jit(jax.jacobian(answer, 1))(plain, jnp.zeros_like(points[0]))).all()
    with pytest.raises(ValueError, match=r"shape \(47, 2\)"):
        plain(points[0, :8])
