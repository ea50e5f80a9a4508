"""The kinds of person model. Each fits one person and compares a probe with many.

Those here give the cosine, over the whole face, between the probe's features and what the model
expects, with each node counted by the probe's weight for it.
"""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from facepose_jax.core.face import Face, without_padding
from facepose_jax.core.maths import EXACT, safe_divide, safe_sqrt
from facepose_jax.gallery.sequences import Hmms, Joint, Model
from facepose_jax.implicit import Basis, ImplicitModel, Prior, fit
from facepose_jax.implicit.prior import deviation


def _weighted_unit(probe: Face) -> Float[Array, "nodes features"]:
    features = without_padding(probe).features
    weighted = probe.weights[:, None] * features
    return safe_divide(weighted, safe_sqrt(jnp.sum(weighted * features)))


def _dot(stacked: Array, single: Array) -> Array:
    """Contract `single` with the last axes of `stacked`. Under `vmap` this is one matmul."""
    batch = stacked.shape[: stacked.ndim - single.ndim]
    return jnp.matmul(stacked.reshape(*batch, single.size), single.ravel(), precision=EXACT)


def _with_grams(model: ImplicitModel) -> Model:
    """The coefficients B of one person, and the upper triangle of each node's B Bᵀ."""
    gram = jnp.einsum("nsf,ntf->nst", model.coefficients, model.coefficients, precision=EXACT)
    return model.coefficients, gram[:, *np.triu_indices(model.basis.terms)]


def _cosines(basis: Basis, models: Model, probe: Face) -> Float[Array, " people"]:
    """(φ ⊗ probe)·B over √(φᵀ B Bᵀ φ), which never synthesizes any features."""
    coefficients, grams = models
    phi = basis(probe.angles)
    pairs = jnp.outer(phi, phi) * (2 - jnp.eye(len(phi), dtype=phi.dtype))
    squares = _dot(grams, jnp.outer(probe.weights, pairs[np.triu_indices(len(phi))]))
    products = _dot(coefficients, phi[None, :, None] * _weighted_unit(probe)[:, None])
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

    def compare(self, models: Model, probe: Face) -> Float[Array, " people"]:
        """The cosine with each person's features at the probe's pose."""
        return _cosines(self.basis, models, probe)


class Adapted(eqx.Module):
    """Each person is an implicit model adapted from a population's, so one view is enough."""

    prior: Prior

    def fit(self, views: Face) -> Model:
        """How one person differs from the population."""
        return _with_grams(deviation(self.prior, views))

    def compare(self, models: Model, probe: Face) -> Float[Array, " people"]:
        """The cosine between how the probe and each person differ from the population."""
        return _cosines(self.prior.basis, models, self.prior.centre(probe))


class Templates(eqx.Module):
    """Each person is their views as they are, and the best one counts. Pose plays no part."""

    def fit(self, views: Face) -> Model:
        """Each view's features scaled by its weights, and each node's squared length."""
        features = safe_sqrt(views.weights)[..., None] * without_padding(views).features
        return features, jnp.sum(features**2, axis=-1)

    def compare(self, models: Model, probe: Face) -> Float[Array, " people"]:
        """The cosine with each person's best view."""
        features, squares = models
        lengths = safe_sqrt(_dot(squares, probe.weights))
        cosines = safe_divide(_dot(features, _weighted_unit(probe)), lengths)
        return jnp.max(jnp.where(squares.any(axis=-1), cosines, -1), axis=1)


class Fused(eqx.Module):
    """`adapted` on its prior's nodes, and the mean view on further ones that ignore the pose.

    The score is the mean of the two cosines. The second counts as far as both the probe and the
    person have weight in one of its nodes.
    """

    adapted: Adapted

    def _split(self, face: Face) -> list[Face]:
        nodes = len(self.adapted.prior.factors)
        return [
            Face(face.features[..., part, :], face.angles, face.weights[..., part])
            for part in (slice(nodes), slice(nodes, None))
        ]

    def fit(self, views: Face) -> Model:
        """The adapted model, the mean as one template, and each further node's weight."""
        posed, rest = self._split(without_padding(views))
        share = safe_divide(rest.weights, rest.weights.sum(axis=0, keepdims=True))
        mean = jnp.sum(share[..., None] * rest.features, axis=0, keepdims=True)
        known = rest.weights.max(axis=0)
        return (
            *self.adapted.fit(posed),
            *Templates().fit(Face(mean, rest.angles[:1], known[None])),
            known,
        )

    def compare(self, models: Model, probe: Face) -> Float[Array, " people"]:
        """Each person's fused cosine."""
        posed, rest = self._split(probe)
        trust = jnp.max(models[4] * rest.weights[None], axis=1)
        first, second = (
            self.adapted.compare(models[:2], posed),
            Templates().compare(models[2:4], rest),
        )
        return (first + trust * second) / (1 + trust)


Kind = Implicit | Adapted | Templates | Fused | Hmms | Joint


def face_shape(kind: Kind, models: Model) -> tuple[int, int] | None:
    """The (nodes, features) that probes of stacked `models` must have. HMMs take any length."""
    if isinstance(kind, Hmms | Joint):
        return None
    if isinstance(kind, Fused):
        return models[0].shape[1] + models[4].shape[1], models[0].shape[3]
    return models[0].shape[2 if isinstance(kind, Templates) else 1], models[0].shape[3]
