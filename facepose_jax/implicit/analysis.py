"""The analysis mapping: head pose estimation by regression on the landmarks' positions."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.maths import EXACT, as_float, safe_angle, unit, wrap
from facepose_jax.core.shapes import check_shape
from facepose_jax.implicit.basis import Basis, LinearBasis
from facepose_jax.implicit.model import regress

_ITERATIONS, _RIDGE = 12, 1e-4


def _shape_terms(landmarks: Float[Array, "nodes 2"]) -> Float[Array, " terms"]:
    """The regressors: a constant, then the landmarks centred and scaled to unit length."""
    landmarks = as_float(landmarks)
    shape = unit((landmarks - landmarks.mean(axis=0, keepdims=True)).ravel())
    return jnp.concatenate([jnp.ones(1, shape.dtype), shape])


class AnalysisMapping(eqx.Module):
    """A pose estimator from 2D landmarks (Eq. 1 and 5). Make one with `fit_analysis`.

    Each piece maps the landmarks linearly to the cosine and sine of each angle.

    Attributes:
        basis: gives the pieces' weights at a pose. A linear basis has one piece.
        coefficients: for the cosines, then for the sines.
    """

    basis: Basis
    coefficients: Float[Array, "2 pieces terms angles"]

    def __call__(self, landmarks: Float[Array, "nodes 2"]) -> Float[Array, " angles"]:
        """Estimate the pose of one face.

        Eq. 5 has the pose on both sides, so it is solved by fixed-point iteration, starting from
        the estimate of the most self-consistent piece.

        Args:
            landmarks: (x, y) points. Their position and scale don't matter.

        Returns:
            The pose angles in radians.
        """
        check_shape("landmarks", landmarks, (self.coefficients.shape[2] // 2, 2))
        terms = _shape_terms(landmarks)
        cos, sin = jnp.einsum("t,kpta->kpa", terms, self.coefficients, precision=EXACT)
        estimates, basis = safe_angle(sin, cos), self.basis
        if isinstance(basis, LinearBasis):
            return estimates[0]

        def step(_: Array, pose: Array) -> Array:
            return pose + jnp.matmul(
                basis.weights(pose), wrap(estimates - pose[None]), precision=EXACT
            )

        # Far from its centre a piece extrapolates, and its (cos, sin) leaves the unit circle.
        misfit = jnp.sum((cos**2 + sin**2 - 1) ** 2, axis=1)
        misfit += 1 - jnp.diagonal(jax.vmap(basis.weights)(estimates))
        return jax.lax.fori_loop(0, _ITERATIONS, step, estimates[jnp.argmin(misfit)])


def fit_analysis(
    basis: Basis,
    angles: Float[Array, "views angles"],
    landmarks: Float[Array, "views nodes 2"],
    *,
    weights: Float[Array, " views"] | None = None,
) -> AnalysisMapping:
    """Fit a pose estimator to landmarks, by ridge regression.

    Give one person's views or, to estimate the pose of unseen people, many people's together.

    Args:
        basis: a `LinearBasis` or a `PiecewiseBasis`, of angles alone.
        angles: each view's pose, in radians.
        landmarks: each view's (x, y) points, all known, in any units.
        weights: how much each view counts. Zero marks padding.

    Returns:
        A mapping to call on one face's landmarks.

    Examples:
        >>> yaw = jnp.linspace(-1, 1, 9)[:, None]
        >>> x = jnp.hstack([-jnp.cos(yaw), jnp.cos(yaw), jnp.sin(yaw)])  # Two eyes and a nose.
        >>> landmarks = jnp.stack([x, jnp.tile(jnp.array([0.0, 0, 1]), (9, 1))], axis=-1)
        >>> analyse = jax.jit(fp.implicit.fit_analysis)(fp.implicit.LinearBasis(1), yaw, landmarks)
        >>> print(f"{yaw[6, 0]:.1f} is estimated as {analyse(40 * landmarks[6] + 100)[0]:.1f}")
        0.5 is estimated as 0.5
    """
    check_shape("landmarks (views, nodes, 2)", landmarks, (None, None, 2))
    if basis.amounts:
        raise ValueError(f"expected a basis of angles alone, got one with {basis.amounts} amounts")
    angles = as_float(angles)
    circle = jnp.stack([jnp.cos(angles), jnp.sin(angles)], axis=1)
    terms = jax.vmap(_shape_terms)(landmarks)
    return AnalysisMapping(basis, regress(basis, angles, terms, circle, weights, _RIDGE))
