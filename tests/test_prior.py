import jax
import jax.numpy as jnp
import numpy as np
import pytest

from facepose_jax import Face, gallery
from facepose_jax.core.trees import take
from facepose_jax.implicit import (
    ImplicitModel,
    LinearBasis,
    Mirror,
    Prior,
    adapt,
    learn_prior,
    yaw_pieces,
)

adapt = jax.jit(adapt)
BASIS = LinearBasis(1)
SWAP = Mirror(jnp.array([1, 0]), jnp.stack([jnp.eye(8)[::-1]] * 2), jnp.array([-1.0]))


def phi(angles):
    return np.concatenate([np.ones_like(angles), np.cos(angles) - 1, np.sin(angles)], axis=-1)


def random_prior(rng, mirror):
    mean, factors = rng.normal(size=(2, 3, 8)), rng.normal(size=(2, 1 + bool(mirror), 3, 4))
    return Prior(ImplicitModel(BASIS, jnp.array(mean)), jnp.array(factors), mirror)


def random_views(rng, count):
    arrays = rng.normal(size=(count, 2, 8)), rng.uniform(-1, 1, (count, 1)), rng.random((count, 2))
    return Face(*map(jnp.array, arrays))


@pytest.mark.parametrize("mirror", [None, SWAP])
@pytest.mark.parametrize("count", [1, 7])
def test_adapting_is_gaussian_process_regression(rng, mirror, count):
    prior, views, query = random_prior(rng, mirror), random_views(rng, count), np.array([0.4])
    mean, factors = np.array(prior.mean.coefficients), np.array(prior.factors)
    features, angles, weights = map(np.array, (views.features, views.angles, views.weights))
    own = features - np.einsum("vt,ntf->vnf", phi(angles), mean)
    for node in range(2):
        rows, values, trust = phi(angles) @ factors[node, 0], own[:, node], weights[:, node]
        if mirror:
            rows = np.vstack([rows, phi(-angles) @ factors[node, 1]])
            values = np.vstack([values, own[:, 1 - node, ::-1]])
            trust = np.append(trust, weights[:, 1 - node])
        solved = np.linalg.solve(rows @ rows.T + np.diag(1 / trust), values)
        expected = phi(query) @ mean[node] + phi(query) @ factors[node, 0] @ rows.T @ solved
        np.testing.assert_allclose(adapt(prior, views)(jnp.array(query))[node], expected, atol=1e-4)


def test_no_views_give_the_population_and_a_faint_one_changes_little(rng):
    prior, views = random_prior(rng, SWAP), random_views(rng, 3)

    def model(*weights):
        weights = jnp.tile(jnp.array(weights, float)[:, None], 2)
        features = jnp.where(weights[..., None] > 0, views.features, np.nan)
        return adapt(prior, Face(features, views.angles, weights)).coefficients

    np.testing.assert_array_equal(model(0, 0, 0), prior.mean.coefficients)
    np.testing.assert_allclose(model(1, 1e-5, 0), model(1, 0, 0), atol=1e-2)
    assert np.abs(model(1, 1, 0) - model(1, 0, 0)).max() > 0.1


def symmetric_people(rng, people, angles):
    """Each node shows from its own side only, and everybody shares a strong effect of pose."""
    own = np.einsum(
        "pvt,ptf->pvf", phi(abs(angles)), rng.normal(size=(people, 3, 8)) * [[1], [0.3], [0.3]]
    )
    features = np.stack([own, own[..., ::-1]], axis=2) + 5 * np.cos(2 * angles)[..., None]
    features += rng.normal(0, 0.1, features.shape)
    return Face(
        *map(jnp.array, (features, angles, np.concatenate([angles < 0, angles > 0], -1) * 1.0))
    )


@pytest.mark.slow
def test_a_learned_prior_recognises_the_other_side_from_one_view(rng):
    population = symmetric_people(rng, 200, rng.uniform(-1.3, 1.3, (200, 4, 1)))
    strangers = symmetric_people(rng, 20, np.tile([[-0.5], [1.0]], (20, 1, 1)))
    enrolled, probes = take(strangers, np.s_[:, :1]), take(strangers, np.s_[:, 1])
    basis, found = yaw_pieces(4, angles=1), []
    for steps in (0, 100):
        prior = learn_prior(basis, population, jax.random.key(0), mirror=SWAP, steps=steps)
        predicted = jax.vmap(lambda views, prior=prior: adapt(prior, views)(jnp.ones(1)))(enrolled)
        found.append(np.mean((predicted - probes.features)[:, 1] ** 2))
    assert found[1] < 0.5 * found[0]
    for kind, least, most in (gallery.Adapted(prior), 0.95, 1), (gallery.Implicit(basis), 0, 0.1):
        people = jax.jit(gallery.enroll)(kind, enrolled)
        best = jax.jit(gallery.score)(people, probes).argmax(axis=1)
        assert least <= np.mean(best == np.arange(20)) <= most


def test_features_that_the_prior_was_not_made_for_are_refused(rng):
    with pytest.raises(ValueError, match=r"prior's \(nodes, features\) of shape \(2, 8\)"):
        adapt(
            random_prior(rng, None), Face(jnp.ones((1, 1, 8)), jnp.ones((1, 1)), jnp.ones((1, 1)))
        )
    with pytest.raises(ValueError, match="two views"):
        learn_prior(BASIS, take(random_views(rng, 3), np.s_[:, None]), jax.random.key(0))
