"""Implicit models: values at each node as a function of pose, fitted in closed form."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.maths import EXACT, as_float, ridge_solver, safe_divide, safe_sqrt
from facepose_jax.implicit.basis import Basis, LinearBasis

Coefficients = Float[Array, "nodes terms features"]


class ImplicitModel(eqx.Module):
    """The synthesis mapping (Eq. 2): node n has the values `basis(θ) @ coefficients[n]`."""

    basis: Basis
    coefficients: Coefficients

    def __call__(self, angles: Float[Array, " angles"]) -> Float[Array, "nodes features"]:
        """The predicted values at one pose."""
        return jnp.einsum("t,ntf->nf", self.basis(angles), self.coefficients, precision=EXACT)


def _fit_linear(
    phi: Float[Array, "views terms"],
    values: Float[Array, "views nodes features"],
    weights: Float[Array, "views #nodes"],
    ridge: Array | float,
    mean_ridge: Array | float,
) -> Coefficients:
    """Weighted ridge regression about the weighted mean pose."""

    def solver(weights: Float[Array, " views"]) -> Float[Array, "terms views"]:
        share = safe_divide(weights, weights.sum())
        middle = jnp.matmul(share, phi[:, 1:], precision=EXACT)
        root = safe_sqrt(weights)
        design = root[:, None] * (phi[:, 1:] - middle[None])
        slopes = ridge_solver(design, jnp.full(len(middle), ridge, phi.dtype)) * root[None]
        mean = safe_divide(weights, weights.sum() + mean_ridge)
        return jnp.concatenate([(mean - jnp.matmul(middle, slopes, precision=EXACT))[None], slopes])

    solvers = jax.vmap(solver, 1)(weights)
    if len(solvers) == 1:
        return jnp.einsum("tv,vnf->ntf", solvers[0], values, precision=EXACT)
    return jnp.einsum("ntv,vnf->ntf", solvers, values, precision=EXACT)


def fit(
    basis: Basis,
    angles: Float[Array, "views angles"],
    values: Float[Array, "views nodes features"],
    *,
    weights: Float[Array, " views"] | Float[Array, "views nodes"] | None = None,
    ridge: Array | float = 0.1,
) -> ImplicitModel:
    """Fit one person's linear (Eq. 3) or piecewise linear (Eq. 6) model.

    The ridge pulls the slopes towards zero, and each piece towards the linear model of all the
    views. So one view, or many at one pose, gives a model that predicts their mean everywhere,
    and a piece without views does no harm. As the ridge nears zero this is the paper's fit.

    Args:
        basis: a `LinearBasis` or a `PiecewiseBasis`.
        angles: each view's pose, in radians.
        values: each view's features, or its landmark positions.
        weights: how much each view, or each node of it, counts. Zero marks padding, so people
            with different numbers of views can be fitted under one `vmap`.
        ridge: positive, in units of the weights.
    """
    if values.ndim != 3 or angles.ndim != 2 or len(angles) != len(values):
        raise ValueError(
            "expected angles (views, angles) and values (views, nodes, features), "
            f"got {angles.shape} and {values.shape}"
        )
    angles, values = as_float(angles), as_float(values)
    weights = jnp.ones(len(values), values.dtype) if weights is None else weights
    if weights.shape not in (values.shape[:1], values.shape[:2]):
        raise ValueError(f"weights of shape {weights.shape} don't suit values of {values.shape}")
    if isinstance(ridge, int | float) and ridge <= 0:
        raise ValueError(f"the ridge must be positive, got {ridge}")
    weights = jnp.reshape(weights, (len(values), -1)).astype(values.dtype)
    # Padding may hold anything, NaN included.
    values = jnp.where(weights[..., None] == 0, 0, values)
    angles = jnp.where(jnp.all(weights == 0, axis=1, keepdims=True), 0, angles)

    phi = jax.vmap(basis if isinstance(basis, LinearBasis) else basis.linear)(angles)
    overall = _fit_linear(phi, values, weights, ridge, 0.0)
    if isinstance(basis, LinearBasis):
        return ImplicitModel(basis, overall)

    residuals = values - jnp.einsum("vt,ntf->vnf", phi, overall, precision=EXACT)

    def piece(membership: Float[Array, " views"]) -> Coefficients:
        return overall + _fit_linear(phi, residuals, weights * membership[:, None], ridge, ridge)

    pieces = jax.vmap(piece, 1, 1)(jax.vmap(basis.weights)(angles))
    return ImplicitModel(basis, pieces.reshape(len(overall), basis.terms, -1))
