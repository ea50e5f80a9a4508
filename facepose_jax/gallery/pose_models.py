"""Person models that predict a person's features at the probe's pose: the implicit models."""

import abc
from typing import NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from facepose_jax.core.face import Face
from facepose_jax.core.maths import EXACT
from facepose_jax.gallery.cosines import cosine, dot, matmul_block_size, weighted_unit
from facepose_jax.gallery.person_model import PersonModel
from facepose_jax.implicit import Basis, ImplicitModel, Prior, fit
from facepose_jax.implicit.prior import deviation


class PoseCoefficients(NamedTuple):
    """A person as an implicit model, whose features at pose θ are φ(θ) B.

    Attributes:
        coefficients: B.
        grams: the upper triangle of each node's Gram matrix B Bᵀ, which gives those features'
            length without computing them.
    """

    coefficients: Float[Array, "*people nodes terms features"]
    grams: Float[Array, "*people nodes products"]


class Query(NamedTuple):
    """A probe in the form that multiplies `PoseCoefficients`.

    Attributes:
        features: φ ⊗ the probe's features, which have unit length.
        pose_products: the upper triangle of φ φᵀ, times each node's weight.
    """

    features: Float[Array, "nodes terms features"]
    pose_products: Float[Array, "nodes products"]

    def cosines(self, models: PoseCoefficients) -> Float[Array, " *people"]:
        """Cosine similarity from the stored coefficients and Gram matrices."""
        return cosine(
            dot(models.coefficients, self.features), dot(models.grams, self.pose_products)
        )


def _with_grams(model: ImplicitModel) -> PoseCoefficients:
    gram = jnp.einsum("nsf,ntf->nst", model.coefficients, model.coefficients, precision=EXACT)
    return PoseCoefficients(model.coefficients, gram[:, *np.triu_indices(model.basis.terms)])


def _query(basis: Basis, probe: Face) -> Query:
    phi = basis(probe.angles)
    pairs = jnp.outer(phi, phi) * (2 - jnp.eye(len(phi), dtype=phi.dtype))
    squares = jnp.outer(probe.weights, pairs[np.triu_indices(len(phi))])
    return Query(phi[None, :, None] * weighted_unit(probe)[:, None], squares)


class PoseModel(PersonModel):
    """The base of `Implicit` and `Adapted`, whose people are `PoseCoefficients` on one basis."""

    @abc.abstractmethod
    def query(self, probe: Face) -> Query:
        """One probe in the form that multiplies the people's coefficients."""

    def compare(self, models: PoseCoefficients, probe: Face) -> Float[Array, " people"]:
        """The cosine between the probe and each person's predicted features at its pose."""
        return self.query(probe).cosines(models)

    def probe_shape(self, models: PoseCoefficients) -> tuple[int, int]:
        """The (nodes, features) that were enrolled."""
        return models.coefficients.shape[1], models.coefficients.shape[3]

    def block_size(self, models: PoseCoefficients, probes: int) -> int:
        """Everybody at once, if their scores fit in memory."""
        return matmul_block_size(models, probes)


class Implicit(PoseModel):
    """Each person is an implicit model fitted to their views alone, as in Hüsken et al.

    Attributes:
        basis: linear or piecewise linear, and the same for everybody.
        ridge: see `facepose_jax.implicit.fit`.
    """

    basis: Basis
    ridge: float = eqx.field(static=True, default=0.1)

    def fit(self, views: Face) -> PoseCoefficients:
        """The ridge regression of one person's stacked `views` on their poses."""
        return _with_grams(
            fit(self.basis, views.angles, views.features, weights=views.weights, ridge=self.ridge)
        )

    def query(self, probe: Face) -> Query:
        """The probe as it is."""
        return _query(self.basis, probe)


class Adapted(PoseModel):
    """Each person is an implicit model adapted from a population's, so one view is enough.

    This is MAP adaptation. Scores compare how the probe and the person differ from the population.

    Attributes:
        prior: the population's mean, and how people vary about it.
    """

    prior: Prior

    def fit(self, views: Face) -> PoseCoefficients:
        """How one person differs from the population, given their stacked `views`."""
        return _with_grams(deviation(self.prior, views))

    def query(self, probe: Face) -> Query:
        """The probe, less the population's mean at its pose."""
        return _query(self.prior.basis, self.prior.centre(probe))
