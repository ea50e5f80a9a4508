"""A population prior, with which one view is enough for a person's model."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.face import Face, without_padding
from facepose_jax.core.maths import EXACT
from facepose_jax.core.solvers import solve_positive
from facepose_jax.implicit.basis import Basis
from facepose_jax.implicit.mirror import Mirror
from facepose_jax.implicit.model import ImplicitModel


class Prior(eqx.Module):
    """How people differ from their mean, and how a difference at one pose carries to others.

    Each feature of node n is `mean(θ) + φ(θ) @ factors[n, 0] @ z` plus noise, where z is the
    person's own and has the noise's spread. The mirrored view has `factors[n, 1]` and the same z.

    Attributes:
        mean: the population's features at each pose.
        factors: for the views as they are and, with a `mirror`, for their mirror images.
        mirror: lets one side of the face speak for the other, as far as the factors say it does.
    """

    mean: ImplicitModel
    factors: Float[Array, "nodes sides terms rank"]
    mirror: Mirror | None

    @property
    def basis(self) -> Basis:
        """The basis of the mean and of every person's model."""
        return self.mean.basis

    def centre(self, face: Face) -> Face:
        """One face, less the population's features at its pose."""
        if face.features.shape != self.mean.coefficients.shape[::2]:
            raise ValueError(
                f"the prior is for (nodes, features) = {self.mean.coefficients.shape[::2]}, "
                f"got {face.features.shape}"
            )
        return Face(face.features - self.mean(face.angles), face.angles, face.weights)


def deviation(prior: Prior, views: Face) -> ImplicitModel:
    """The posterior mean of how one person differs from the population, given their views."""
    if views.features.ndim != 3:
        raise ValueError(f"expected features (views, nodes, features), got {views.features.shape}")
    own = jax.vmap(prior.centre)(without_padding(views))
    sides = [own] if prior.mirror is None else [own, prior.mirror(own)]
    seen = jax.tree.map(lambda *x: jnp.stack(x), *sides)
    phi = jax.vmap(jax.vmap(prior.basis))(seen.angles)
    design = jnp.einsum("svt,nstr->nrsv", phi, prior.factors, precision=EXACT)
    weighted = design * jnp.moveaxis(seen.weights, 2, 0)[:, None]
    # The identity keeps these normal equations well conditioned.
    precision = jnp.einsum("nqsv,nrsv->nqr", weighted, design, precision=EXACT)
    precision += jnp.eye(design.shape[1], dtype=design.dtype)[None]
    moments = jnp.einsum("nrsv,svnf->nrf", weighted, seen.features, precision=EXACT)
    z = jax.vmap(solve_positive)(precision, moments)
    return ImplicitModel(prior.basis, jnp.matmul(prior.factors[:, 0], z, precision=EXACT))


def adapt(prior: Prior, views: Face) -> ImplicitModel:
    """One person's model from any number of views, stacked. Padding views have zero weights.

    With none it is the population's. Each view moves it towards the person, near that pose most.
    """
    return ImplicitModel(
        prior.basis, prior.mean.coefficients + deviation(prior, views).coefficients
    )
