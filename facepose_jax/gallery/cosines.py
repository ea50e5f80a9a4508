"""The kinds of person model that compare by cosine.

It is taken over the whole face, between the probe's features and what the model expects, with each
node counted by the probe's weight for it.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from facepose_jax.core.face import Face, without_padding
from facepose_jax.core.maths import EXACT, safe_divide, safe_sqrt
from facepose_jax.implicit import Basis, ImplicitModel, Prior, fit
from facepose_jax.implicit.prior import deviation

Model = tuple[Float[Array, "..."], ...]


def _weighted_unit(probe: Face) -> Float[Array, "nodes features"]:
    features = without_padding(probe).features
    weighted = probe.weights[:, None] * features
    return safe_divide(weighted, safe_sqrt(jnp.sum(weighted * features)))


def dot(stacked: Array, single: Array) -> Array:
    """Contract `single` with the last axes of `stacked`. Under `vmap` this is one matmul."""
    batch = stacked.shape[: stacked.ndim - single.ndim]
    products = jnp.matmul(stacked.reshape(*batch, single.size), single.ravel(), precision=EXACT)
    # Otherwise XLA swaps the operands and repacks the large one, which pays only for short rows.
    return jax.lax.optimization_barrier(products) if single.size > 2048 else products


def _with_grams(model: ImplicitModel) -> Model:
    """The coefficients B of one person, and the upper triangle of each node's B Bᵀ."""
    gram = jnp.einsum("nsf,ntf->nst", model.coefficients, model.coefficients, precision=EXACT)
    return model.coefficients, gram[:, *np.triu_indices(model.basis.terms)]


def _query(basis: Basis, probe: Face) -> Model:
    """φ ⊗ probe and each node's weighted φ φᵀ: what multiply a person's B and B Bᵀ."""
    phi = basis(probe.angles)
    pairs = jnp.outer(phi, phi) * (2 - jnp.eye(len(phi), dtype=phi.dtype))
    squares = jnp.outer(probe.weights, pairs[np.triu_indices(len(phi))])
    return phi[None, :, None] * _weighted_unit(probe)[:, None], squares


def cosines(models: Model, query: Model) -> Float[Array, "..."]:
    """The product of the first parts, over the root of the second's. Nothing is synthesized."""
    products, squares = map(dot, models, query)
    return safe_divide(products, safe_sqrt(squares))


class Implicit(eqx.Module):
    """Each person is an implicit model fitted to their views alone, as in the paper.

    Attributes:
        basis: linear or piecewise linear, and the same for everybody.
        ridge: see `facepose_jax.implicit.fit`.
    """

    basis: Basis
    ridge: float = eqx.field(static=True, default=0.1)

    def fit(self, views: Face) -> Model:
        """One person's model."""
        return _with_grams(
            fit(self.basis, views.angles, views.features, weights=views.weights, ridge=self.ridge)
        )

    def query(self, probe: Face) -> Model:
        """The probe's side of the cosine."""
        return _query(self.basis, probe)

    def compare(self, models: Model, probe: Face) -> Float[Array, " people"]:
        """The cosine with each person's features at the probe's pose."""
        return cosines(models, self.query(probe))


class Adapted(eqx.Module):
    """Each person is an implicit model adapted from a population's, so one view is enough."""

    prior: Prior

    def fit(self, views: Face) -> Model:
        """How one person differs from the population."""
        return _with_grams(deviation(self.prior, views))

    def query(self, probe: Face) -> Model:
        """The probe's side of the cosine."""
        return _query(self.prior.basis, self.prior.centre(probe))

    def compare(self, models: Model, probe: Face) -> Float[Array, " people"]:
        """The cosine between how the probe and each person differ from the population."""
        return cosines(models, self.query(probe))


class Templates(eqx.Module):
    """Each person is their views as they are, and the best one counts. Pose plays no part."""

    def fit(self, views: Face) -> Model:
        """Each view's features scaled by its weights, and each node's squared length."""
        features = safe_sqrt(views.weights)[..., None] * without_padding(views).features
        return features, jnp.sum(features**2, axis=-1)

    def compare(self, models: Model, probe: Face) -> Float[Array, " people"]:
        """The cosine with each person's best view."""
        each = cosines(models, (_weighted_unit(probe), probe.weights))
        return jnp.max(jnp.where(models[1].any(axis=-1), each, -1), axis=1)
