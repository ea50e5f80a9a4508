"""Learns a prior from a population, by predicting each person's views from their others."""

from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from facepose_jax.core.face import Face, without_padding
from facepose_jax.core.maths import safe_divide
from facepose_jax.core.shapes import check_shape
from facepose_jax.implicit.basis import Basis
from facepose_jax.implicit.mirror import Mirror
from facepose_jax.implicit.model import fit
from facepose_jax.implicit.prior import Prior, deviation

_PEOPLE_PER_STEP = 32
_INITIAL_POSES = 256


def _smooth_factors(basis: Basis, poses: Array, count: int) -> Float[Array, "terms count"]:
    """The leading eigenvectors of a Gaussian (RBF) kernel in pose, expressed in the basis."""
    distance = jnp.sum((poses[:, None] - poses[None]) ** 2, axis=-1)
    eigenvalues, modes = jnp.linalg.eigh(0.2 + 0.8 * jnp.exp(-distance / (2 * 0.6**2)))
    modes = (modes * jnp.sqrt(jnp.maximum(eigenvalues, 1e-3))[None])[:, -count:]
    return fit(basis, poses, modes[:, None]).coefficients[0]


def _initial_prior(
    basis: Basis, views: Face, mirror: Mirror | None, modes: int, key: Array
) -> Prior:
    mean = fit(basis, views.angles, views.features, weights=views.weights, ridge=1.0)
    used = views.weights.sum(axis=1)
    poses = jax.random.choice(key, views.angles, (_INITIAL_POSES,), p=used / used.sum())
    smooth = _smooth_factors(basis, poses, min(modes, basis.terms))
    if mirror is None:
        sides = smooth[None]
    else:
        # Symmetric factors, then weaker antisymmetric ones.
        sides = jnp.stack([jnp.hstack([smooth, sign * 0.6 * smooth]) for sign in (1, -1)])
    return Prior(mean, jnp.repeat(sides[None], len(mean.coefficients), axis=0), mirror)


def _prediction_error(prior: Prior, views: Face, key: PRNGKeyArray) -> Float[Array, ""]:
    """The squared error on a person's held-out views, after enrolling a log-uniform number."""
    order, amount = jax.random.split(key)
    real = views.weights.any(axis=1)
    place = jnp.where(real, jax.random.uniform(order, real.shape), 2).argsort().argsort()
    count = real.sum(dtype=float) ** jax.random.uniform(amount)
    enrolled = (place < count.astype(place.dtype))[:, None]
    model = deviation(prior, replace(views, weights=jnp.where(enrolled, views.weights, 0)))
    residuals = jax.vmap(prior.centre)(views).features - jax.vmap(model)(views.angles)
    weights = jnp.where(enrolled, 0, views.weights)
    return safe_divide(jnp.sum(weights * jnp.sum(residuals**2, axis=-1)), weights.sum())


@partial(jax.jit, static_argnames=("modes", "steps"))
def learn_prior(
    basis: Basis,
    population: Face,
    key: PRNGKeyArray,
    *,
    mirror: Mirror | None = None,
    modes: int = 10,
    steps: int = 300,
) -> Prior:
    """Learn a population prior for any features, from people who will not be in the gallery.

    The mean is fitted by ridge regression. The factors are trained so that `adapt`, given some of a
    person's views, predicts the others with the least squared error.

    Args:
        basis: for the mean and for every person's model.
        population: faces with leading axes (people, views), padded with zero weights. Each person
            needs two views or more, and all together should cover the poses.
        key: the source of all randomness.
        mirror: the features' symmetry, if they have one.
        modes: the number of latent factors, capped at `basis.terms`. A mirror doubles them.
        steps: of Adam, on 32 people each. With none, the prior is a Gaussian kernel in pose.

    Returns:
        A prior for `adapt` or `gallery.Adapted`.

    Raises:
        ValueError: if the features are not (people, views, nodes, features) with two views or more.
    """
    check_shape("features (people, views, nodes, features)", population.features, (None,) * 4)
    if population.features.shape[1] < 2:
        raise ValueError(f"each person needs at least two views, got {population.features.shape}")
    population, (first, rest) = without_padding(population), jax.random.split(key)
    views = jax.tree.map(lambda x: jax.lax.collapse(x, 0, 2), population)
    prior = _initial_prior(basis, views, mirror, modes, first)
    # Dividing the loss by this makes training independent of the features' scale.
    variance = jnp.mean(views.weights[..., None] * jax.vmap(prior.centre)(views).features ** 2)
    optimiser = optax.adam(optax.cosine_decay_schedule(0.02, max(steps, 1)))

    def loss(factors: Array, key: PRNGKeyArray) -> Array:
        draw, *splits = jax.random.split(key, _PEOPLE_PER_STEP + 1)
        who = jax.random.randint(draw, (_PEOPLE_PER_STEP,), 0, len(population.angles))
        errors = jax.vmap(partial(_prediction_error, replace(prior, factors=factors)))(
            jax.tree.map(lambda x: x[who], population), jnp.stack(splits)
        )
        return safe_divide(errors.mean(), variance)

    def step(state: tuple[Array, Any], key: PRNGKeyArray) -> tuple[tuple[Array, Any], None]:
        factors, moments = state
        gradient = jax.grad(loss)(factors, key)
        with jax.numpy_dtype_promotion("standard"):  # optax mixes its step count with floats.
            updates, moments = optimiser.update(gradient, moments)
        return (factors + updates, moments), None

    start = prior.factors, optimiser.init(prior.factors)
    (factors, _), _ = jax.lax.scan(step, start, jax.random.split(rest, steps))
    return replace(prior, factors=factors)
