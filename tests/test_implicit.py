import jax
import jax.numpy as jnp
import numpy as np
import pytest
from sklearn.decomposition import PCA

from facepose_jax import Face
from facepose_jax.implicit import (
    LinearBasis,
    PiecewiseBasis,
    cluster_poses,
    fit,
    keep_components,
    yaw_pieces,
)

fit, cluster_poses = jax.jit(fit), jax.jit(cluster_poses, static_argnums=1)
BASES = [LinearBasis(2), yaw_pieces(3)]


def paper_model(angles, values, query, weights=None):
    """Eq. 3 and 4 about the mean pose, with an intercept, by float64 least squares."""

    def k(theta):
        theta = theta - angles.mean(axis=0)
        return np.column_stack([np.ones(len(theta)), np.cos(theta), np.sin(theta)])

    root = np.ones((len(angles), 1)) if weights is None else np.sqrt(weights)[:, None]
    q = np.linalg.lstsq(root * k(angles), root * values.reshape(len(values), -1))[0]
    return (k(query) @ q).reshape(len(query), *values.shape[1:])


@jax.jit
def evaluate(model, query):
    return jax.vmap(model)(query)


def predict(basis, angles, values, query, **options):
    return evaluate(fit(basis, jnp.array(angles), jnp.array(values), **options), jnp.array(query))


@pytest.mark.parametrize("count", [1, 2, 3])
def test_linear_model_is_the_papers(rng, count):
    angles, query = rng.uniform(-0.4, 1.2, (2, 40, count))
    values = rng.normal(size=(40, 3, 5))
    found = predict(LinearBasis(count), angles, values, query, ridge=1e-8)
    np.testing.assert_allclose(found, paper_model(angles, values, query), atol=1e-4)


def test_a_narrow_pitch_range_keeps_its_precision(rng):
    angles = np.radians(rng.uniform(-1, 1, (123, 2)) * (40, 4))
    true = rng.normal(size=(2, 5, 4))
    values = np.einsum("vt,ntf->vnf", jax.vmap(LinearBasis(2))(jnp.array(angles)), true)
    model = fit(LinearBasis(2), jnp.array(angles), jnp.array(values), ridge=1e-12)
    np.testing.assert_allclose(model.coefficients, true, atol=2e-3)


def test_piecewise_model_is_the_papers(rng):
    centres, widths = np.array([[-0.8], [0.1], [0.9]]), np.array([0.3, 0.5, 0.4])
    angles, query = rng.uniform(-1.3, 1.3, (2, 80, 1))
    values = rng.normal(size=(80, 2, 3))

    def weights(theta):
        rho = np.exp(-((theta - centres.T) ** 2) / (2 * widths**2)) / (np.sqrt(2 * np.pi) * widths)
        return (rho / rho.sum(axis=1, keepdims=True)).T

    pieces = [paper_model(angles, values, query, w) for w in weights(angles)]
    basis = PiecewiseBasis(jnp.array(centres), jnp.array(widths))
    expected = np.einsum("kq,kqnf->qnf", weights(query), pieces)
    np.testing.assert_allclose(
        predict(basis, angles, values, query, ridge=1e-7), expected, atol=1e-3
    )


def test_weights_stay_finite_far_from_every_centre():
    basis = PiecewiseBasis(jnp.array([[0.0], [0.1]]), jnp.array([0.01, 0.01]))
    np.testing.assert_allclose(basis.weights(jnp.array([3.0])), [0, 1])


@pytest.mark.parametrize("basis", BASES)
@pytest.mark.parametrize("views", [1, 30])
def test_views_at_one_pose_predict_their_mean_everywhere(rng, basis, views):
    angles, values = np.tile([0.7, -0.1], (views, 1)), rng.normal(size=(views, 2, 3))
    found = predict(basis, angles, values, rng.uniform(-1.5, 1.5, (5, 2)))
    np.testing.assert_allclose(found, np.broadcast_to(values.mean(0), found.shape), atol=1e-4)


@pytest.mark.parametrize("basis", BASES)
def test_views_at_nearly_one_pose_do_not_extrapolate_their_noise(rng, basis):
    angles, values = rng.normal(0.2, 0.01, (30, 2)), rng.normal(1, 0.1, (30, 2, 3))
    assert np.abs(predict(basis, angles, values, [[-1.5, 0.5]]) - 1).max() < 0.5


@pytest.mark.parametrize("basis", BASES)
def test_people_with_different_numbers_of_views_fit_together(rng, basis):
    angles, values = rng.uniform(-1, 1, (3, 12, 2)), rng.normal(size=(3, 12, 2, 4))
    used = np.arange(12) < np.array([[12], [5], [1]])
    padded = (
        jnp.array(np.where(used.reshape(3, 12, *[1] * (x.ndim - 2)), x, np.nan))
        for x in (angles, values)
    )
    together = jax.vmap(lambda a, v, w: fit(basis, a, v, weights=w).coefficients)(
        *padded, jnp.array(used)
    )
    for found, a, v, own in zip(together, angles, values, used, strict=True):
        np.testing.assert_allclose(
            found, fit(basis, jnp.array(a[own]), jnp.array(v[own])).coefficients, atol=1e-4
        )


def test_each_node_is_fitted_to_the_views_that_show_it(rng):
    angles, values, weights = (
        rng.uniform(-1, 1, (20, 1)),
        rng.normal(size=(20, 2, 3)),
        rng.random((20, 2)),
    )
    found = predict(LinearBasis(1), angles, values, angles, weights=jnp.array(weights), ridge=1e-8)
    for node in range(2):
        expected = paper_model(angles, values, angles, weights[:, node])
        np.testing.assert_allclose(found[:, node], expected[:, node], atol=1e-4)


@pytest.mark.parametrize("basis", BASES)
def test_gradients_are_finite_with_one_view_and_an_unseen_node(basis):
    def total(angles, values, weights):
        return fit(basis, angles, values, weights=weights)(jnp.ones(2)).sum()

    gradients = jax.jit(jax.grad(total, (0, 1, 2)))(
        jnp.zeros((1, 2)), jnp.ones((1, 2, 3)), jnp.array([[1.0, 0]])
    )
    assert all(np.isfinite(g).all() for g in gradients)


def test_clustering_finds_the_groups_and_ignores_padding(rng):
    groups = np.array([[-1.0, 0], [0, 0.3], [1.1, 0]])[:, None] + rng.normal(0, 0.1, (3, 30, 2))
    angles = jnp.array(np.concatenate([np.full((5, 2), 9.0), *groups]))
    basis = cluster_poses(angles, 3, weights=jnp.arange(95) >= 5)
    order = np.argsort(basis.centres[:, 0])
    np.testing.assert_allclose(basis.centres[order], groups.mean(axis=1), atol=1e-5)
    np.testing.assert_allclose(
        basis.widths[order], np.sqrt(groups.var(axis=1).sum(axis=1)), atol=1e-5
    )


def test_more_clusters_than_poses_still_give_a_model():
    angles = jnp.full((2, 1), 0.3)
    model = fit(cluster_poses(angles, 4), angles, jnp.full((2, 1, 1), 5.0))
    np.testing.assert_allclose(model(jnp.array([-1.0])), 5, atol=1e-4)


def test_the_wrong_number_of_angles_is_refused():
    with pytest.raises(ValueError, match=r"2 angles and 0 amounts.*got \(3,\)"):
        fit(LinearBasis(2), jnp.zeros((4, 3)), jnp.zeros((4, 1, 1)))


@pytest.mark.parametrize("basis", [LinearBasis(2, 1), yaw_pieces(3, amounts=1)])
def test_an_amount_enters_as_it_is(rng, basis):
    conditions, query = rng.uniform(-1, 1, (2, 60, 3)) * (1, 1, 20)

    def values(c):
        return (np.sin(c[:, 0]) - np.cos(c[:, 1]) + 0.1 * c[:, 2])[:, None, None]

    found = predict(basis, conditions, values(conditions), query, ridge=1e-6)
    np.testing.assert_allclose(found, values(query), atol=1e-3)


def test_fitting_kept_components_is_fitting_in_scikit_learns_subspace(rng):
    angles, values = rng.uniform(-1, 1, (30, 2)), rng.normal(size=(30, 2, 6))
    kept = keep_components(Face(jnp.array(values), jnp.array(angles), jnp.ones((30, 2))), 3)
    found = predict(LinearBasis(2), angles, kept.features, angles, ridge=1e-8)
    for node in range(2):
        pca = PCA(3).fit(values[:, node])
        expected = pca.inverse_transform(
            paper_model(angles, pca.transform(values[:, node]), angles)
        )
        np.testing.assert_allclose(found[:, node], expected, atol=1e-4)


def test_large_fits_side_by_side_finish(rng):
    """Two of LAPACK's batched factorisations at once hang a machine with two cores."""
    angles, values = rng.uniform(-1, 1, (2000, 2)), np.ones((2000, 47, 1))
    both = jax.jit(lambda w: [fit(b, angles, values, weights=w)(jnp.zeros(2)) for b in BASES])
    np.testing.assert_allclose(both(rng.random((2000, 47))), 1, atol=1e-4)
