"""Implicit models: values at each node as a function of pose, fitted in closed form."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.face import Face, without_padding
from facepose_jax.core.maths import EXACT, as_float, safe_divide, safe_sqrt
from facepose_jax.core.shapes import check_shape
from facepose_jax.core.solvers import ridge_solver
from facepose_jax.implicit.basis import Basis, LinearBasis

Coefficients = Float[Array, "nodes terms features"]


class ImplicitModel(eqx.Module):
    """The synthesis mapping (Eq. 2): a face's features as a function of pose. See `fit`.

    Attributes:
        basis: φ, the functions of pose in which the model is linear.
        coefficients: node n has the values `basis(θ) @ coefficients[n]`.
    """

    basis: Basis
    coefficients: Coefficients

    def __call__(self, angles: Float[Array, " angles"]) -> Float[Array, "nodes features"]:
        """Synthesize the features at one pose.

        Args:
            angles: the pose in radians, then any amounts that the basis takes.

        Returns:
            The predicted values at each node.
        """
        # With φ repeated for each node, XLA need not transpose the coefficients.
        phi = jnp.broadcast_to(self.basis(angles), self.coefficients.shape[:2])
        return jnp.einsum("nt,ntf->nf", phi, self.coefficients, precision=EXACT)


def _fit_linear(
    phi: Float[Array, "views terms"],
    values: Float[Array, "views nodes features"],
    weights: Float[Array, " views #nodes"],
    ridge: Array | float,
    mean_ridge: Array | float,
) -> Coefficients:
    """Weighted ridge regression about the weighted mean pose."""
    total = weights.sum(axis=0, keepdims=True)
    middle = jnp.matmul(phi[:, 1:].T, safe_divide(weights, total), precision=EXACT)
    root = safe_sqrt(weights)
    design = root[:, None] * (phi[:, 1:, None] - middle[None])
    slopes = ridge_solver(design, jnp.full(len(middle), ridge, phi.dtype)) * root[None]
    mean = safe_divide(weights, total + mean_ridge) - jnp.sum(middle[:, None] * slopes, axis=0)
    solvers = jnp.concatenate([mean[None], slopes])
    if solvers.shape[2] > 1:
        return jnp.einsum("tvn,vnf->ntf", solvers, values, precision=EXACT)
    flat = jnp.matmul(solvers[..., 0], jax.lax.collapse(values, 1), precision=EXACT)
    # Otherwise XLA transposes all the views instead of the few coefficients.
    return jax.lax.optimization_barrier(flat).reshape(-1, *values.shape[1:]).swapaxes(0, 1)


def regress(
    basis: Basis,
    angles: Float[Array, "views angles"],
    phi: Float[Array, "views terms"],
    values: Float[Array, "views nodes features"],
    weights: Float[Array, " views"] | Float[Array, "views nodes"] | None,
    ridge: Array | float,
) -> Float[Array, "nodes pieces terms features"]:
    """Ridge regression of `values` on `phi` within each piece. `phi`'s first column must be 1."""
    check_shape("values (views, nodes, features)", values, (None,) * 3)
    check_shape("angles (views, angles)", angles, (len(values), basis.inputs))
    check_shape("regressors (views, terms)", phi, (len(values), None))
    padded = weights is not None
    weights = jnp.ones(len(values), values.dtype) if weights is None else weights
    expected = values.shape[:2] if weights.ndim > 1 else values.shape[:1]
    check_shape("weights (views,) or (views, nodes)", weights, expected)
    if isinstance(ridge, int | float) and ridge <= 0:
        raise ValueError(f"the ridge must be positive, got {ridge}")
    weights = jnp.reshape(weights, (len(values), -1)).astype(values.dtype)
    views = Face(values, angles, weights)
    views = without_padding(views) if padded else views
    phi = jnp.where(weights.any(axis=1, keepdims=True), phi, 0)

    overall = _fit_linear(phi, views.features, weights, ridge, 0.0)
    if isinstance(basis, LinearBasis):
        return overall[:, None]
    residuals = views.features - jnp.einsum("vt,ntf->vnf", phi, overall, precision=EXACT)

    def piece(membership: Float[Array, " views"]) -> Coefficients:
        return overall + _fit_linear(phi, residuals, weights * membership[:, None], ridge, ridge)

    return jax.vmap(piece, 1, 1)(jax.vmap(basis.weights)(views.angles))


def fit(
    basis: Basis,
    angles: Float[Array, "views angles"],
    values: Float[Array, "views nodes features"],
    *,
    weights: Float[Array, " views"] | Float[Array, "views nodes"] | None = None,
    ridge: Array | float = 0.1,
) -> ImplicitModel:
    """Fit one person's linear (Eq. 3) or piecewise linear (Eq. 6) model, by ridge regression.

    The ridge pulls the slopes towards zero, and each piece towards the linear model of all the
    views. So one view, or many at one pose, gives a model that predicts their mean everywhere,
    and a piece without views does no harm. As the ridge nears zero this is the paper's fit.

    Args:
        basis: a `LinearBasis` or a `PiecewiseBasis`.
        angles: each view's pose, in radians.
        values: each view's features, or its landmark positions.
        weights: how much each view, or each node of it, counts. Zero marks padding, so people
            with different numbers of views can be fitted under one `vmap`.
        ridge: the L2 penalty. It is positive, and in units of the weights.

    Returns:
        A model to call with a pose.

    Raises:
        ValueError: if the shapes disagree, or the ridge is not positive.

    Examples:
        >>> yaws = jnp.array([[-1.0], [0.0], [1.0]])
        >>> values = jnp.sin(yaws)[:, None]  # One node with one feature.
        >>> model = jax.jit(fp.implicit.fit)(fp.implicit.LinearBasis(1), yaws, values, ridge=1e-6)
        >>> round(float(model(jnp.array([jnp.pi / 6]))[0, 0]), 3)
        0.5
    """
    angles = as_float(angles)
    phi = jax.vmap(basis.linear)(angles)
    pieces = regress(basis, angles, phi, as_float(values), weights, ridge)
    return ImplicitModel(basis, jax.lax.collapse(pieces, 1, 3))
