"""A population prior and MAP adaptation, with which one view is enough for a person's model."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.face import Face, without_padding
from facepose_jax.core.maths import EXACT
from facepose_jax.core.shapes import check_shape
from facepose_jax.core.solvers import solve_positive
from facepose_jax.implicit.basis import Basis
from facepose_jax.implicit.mirror import Mirror
from facepose_jax.implicit.model import ImplicitModel


class Prior(eqx.Module):
    """A Gaussian prior over people's implicit models, as in factor analysis. See `learn_prior`.

    It says how people differ from the mean, and how a difference at one pose carries to others.
    Each feature of node n is `mean(θ) + φ(θ) @ factors[n, 0] @ z` plus noise, where z is the
    person's latent vector and has the noise's variance. The mirrored view has `factors[n, 1]` and
    the same z.

    Attributes:
        mean: the population's mean features at each pose.
        factors: the loadings for the views and, with a `mirror`, for their mirror images.
        mirror: lets one side of the face predict the other, or None for features without symmetry.
    """

    mean: ImplicitModel
    factors: Float[Array, "nodes sides terms rank"]
    mirror: Mirror | None

    @property
    def basis(self) -> Basis:
        """The basis of the mean and of every person's model."""
        return self.mean.basis

    def centre(self, face: Face) -> Face:
        """Subtract the population's mean at a face's pose.

        Args:
            face: one face, with the prior's nodes and features.

        Returns:
            The residual features, with the same angles and weights.
        """
        expected = self.mean.coefficients.shape[::2]
        check_shape("the prior's (nodes, features)", face.features, expected)
        return Face(face.features - self.mean(face.angles), face.angles, face.weights)


def deviation(prior: Prior, views: Face) -> ImplicitModel:
    """The posterior mean of how one person differs from the population, given their views."""
    check_shape("features (views, nodes, features)", views.features, (None,) * 3)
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
    """Adapt the population's model to one person, by maximum a posteriori (MAP) adaptation.

    Each view moves the model towards the person, most of all near that view's pose.

    Args:
        prior: from `learn_prior`.
        views: the person's faces, with features (views, nodes, features). Zero weights mark
            padding.

    Returns:
        The posterior mean of the person's model. If no view has weight, it is the population's.

    Raises:
        ValueError: if the views don't have the prior's nodes and features.

    Examples:
        >>> mean = fp.implicit.ImplicitModel(fp.implicit.LinearBasis(1), jnp.zeros((1, 3, 1)))
        >>> offset = jnp.eye(3, 1)[None, None]  # People differ by an offset of the noise's size.
        >>> view = fp.Face(jnp.full((1, 1, 1), 4.0), jnp.zeros((1, 1)), jnp.ones((1, 1)))
        >>> model = jax.jit(fp.implicit.adapt)(fp.implicit.Prior(mean, offset, None), view)
        >>> model(jnp.array([1.0])).tolist()  # Halfway from the mean to the view, at any pose.
        [[2.0]]
    """
    return ImplicitModel(
        prior.basis, prior.mean.coefficients + deviation(prior, views).coefficients
    )
