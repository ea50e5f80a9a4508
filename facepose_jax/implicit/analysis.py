"""The analysis mapping: pose from the positions of landmarks."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.maths import EXACT, as_float, safe_angle, unit, wrap
from facepose_jax.implicit.basis import Basis, LinearBasis
from facepose_jax.implicit.model import regress

_ITERATIONS, _RIDGE = 12, 1e-4


def _shape_terms(landmarks: Float[Array, "nodes 2"]) -> Float[Array, " terms"]:
    """A constant, then the landmarks without their position and scale."""
    landmarks = as_float(landmarks)
    shape = unit((landmarks - landmarks.mean(axis=0, keepdims=True)).ravel())
    return jnp.concatenate([jnp.ones(1, shape.dtype), shape])


class AnalysisMapping(eqx.Module):
    """Eq. 1 and 5: each piece maps the landmarks linearly to the cosine and sine of each angle.

    Attributes:
        basis: whose pieces weight the maps. A linear basis has one.
        coefficients: for the cosines, then for the sines.
    """

    basis: Basis
    coefficients: Float[Array, "2 pieces terms angles"]

    def __call__(self, landmarks: Float[Array, "nodes 2"]) -> Float[Array, " angles"]:
        """The pose in radians, wherever the landmarks lie and whatever their scale.

        Eq. 5 has the pose on both sides. It is iterated from the best-agreeing piece's answer.
        """
        if landmarks.shape != (nodes := self.coefficients.shape[2] // 2, 2):
            raise ValueError(f"expected landmarks of shape {nodes, 2}, got {landmarks.shape}")
        terms = _shape_terms(landmarks)
        cos, sin = jnp.einsum("t,kpta->kpa", terms, self.coefficients, precision=EXACT)
        answers, basis = safe_angle(sin, cos), self.basis
        if isinstance(basis, LinearBasis):
            return answers[0]

        def step(_: Array, pose: Array) -> Array:
            return pose + jnp.matmul(
                basis.weights(pose), wrap(answers - pose[None]), precision=EXACT
            )

        # Far from its own centre a piece is guessing, and its cosine and sine leave the circle.
        doubt = jnp.sum((cos**2 + sin**2 - 1) ** 2, axis=1)
        doubt += 1 - jnp.diagonal(jax.vmap(basis.weights)(answers))
        return jax.lax.fori_loop(0, _ITERATIONS, step, answers[jnp.argmin(doubt)])


def fit_analysis(
    basis: Basis,
    angles: Float[Array, "views angles"],
    landmarks: Float[Array, "views nodes 2"],
    *,
    weights: Float[Array, " views"] | None = None,
) -> AnalysisMapping:
    """Fit the mapping to one person's views or, for unseen people, to many people's together.

    Args:
        basis: a `LinearBasis` or a `PiecewiseBasis`, of angles alone.
        angles: each view's pose, in radians.
        landmarks: each view's (x, y) points, all known, in any units.
        weights: how much each view counts. Zero marks padding.
    """
    if landmarks.ndim != 3 or landmarks.shape[2] != 2 or basis.amounts:
        raise ValueError(
            f"expected landmarks (views, nodes, 2) and a basis of angles, got {landmarks.shape}"
        )
    angles = as_float(angles)
    circle = jnp.stack([jnp.cos(angles), jnp.sin(angles)], axis=1)
    terms = jax.vmap(_shape_terms)(landmarks)
    return AnalysisMapping(basis, regress(basis, angles, terms, circle, weights, _RIDGE))
