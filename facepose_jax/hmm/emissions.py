"""Mixtures of Gaussians as linear functions of a frame's terms (1, x, x²).

All log densities are then one matmul, and its gradient is what Baum-Welch needs to count.
"""

import math

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.maths import EXACT
from facepose_jax.core.solvers import invert_positive

Terms = Float[Array, "*batch terms"]
_ROUNDING = 4e-6


def _coefficients(
    log_weights: Array, log_det: Array, means: Array, pull: Array, second: Array
) -> Terms:
    """`pull` is the precision times the mean, and `second` the precision itself."""
    spread = log_det + means.shape[-1] * math.log(2 * math.pi) + jnp.sum(means * pull, axis=-1)
    constant = jax.nn.log_softmax(log_weights) - spread / 2
    return jnp.concatenate([constant[..., None], pull, -second / 2], axis=-1)


def _outer(x: Float[Array, "*batch d"]) -> Float[Array, "*batch d d"]:
    return x[..., :, None] * x[..., None, :]


class DiagonalGaussians(eqx.Module):
    """A mixture for each state, whose values vary apart. The weights need not be normalised."""

    log_weights: Float[Array, "*states mixtures"]
    means: Float[Array, "*states mixtures values"]
    variances: Float[Array, "*states mixtures values"]

    @staticmethod
    def terms(x: Float[Array, "*batch values"]) -> Terms:
        """(1, x, x²)."""
        return jnp.concatenate([jnp.ones_like(x[..., :1]), x, x * x], axis=-1)

    def coefficients(self) -> Terms:
        """Times a frame's terms, these give each component's log density and log weight."""
        log_det, precision = jnp.log(self.variances).sum(axis=-1), 1 / self.variances
        return _coefficients(
            self.log_weights, log_det, self.means, self.means * precision, precision
        )

    def expected_terms(self) -> Terms:
        """The mean of the terms under each component."""
        return self.terms(self.means).at[..., 1 + self.means.shape[-1] :].add(self.variances)

    @staticmethod
    def from_sums(sums: Terms, floor: Float[Array, " values"]) -> "DiagonalGaussians":
        """The likeliest mixtures for each component's summed terms, no variance under `floor`."""
        _, means, squares = jnp.split(sums / sums[..., :1], [1, 1 + len(floor)], axis=-1)
        variances = jnp.maximum(squares - means**2, jnp.broadcast_to(floor, means.shape))
        return DiagonalGaussians(jax.nn.log_softmax(jnp.log(sums[..., 0])), means, variances)


class FullGaussians(eqx.Module):
    """As `DiagonalGaussians`, with full covariances."""

    log_weights: Float[Array, "*states mixtures"]
    means: Float[Array, "*states mixtures values"]
    variances: Float[Array, "*states mixtures values values"]

    @staticmethod
    def terms(x: Float[Array, "*batch values"]) -> Terms:
        """(1, x, x xᵀ)."""
        products = jax.lax.collapse(_outer(x), -2)
        return jnp.concatenate([jnp.ones_like(x[..., :1]), x, products], axis=-1)

    def coefficients(self) -> Terms:
        """Times a frame's terms, these give each component's log density and log weight."""
        precision, log_det = jnp.vectorize(invert_positive, signature="(d,d)->(d,d),()")(
            self.variances
        )
        pull = jnp.einsum("...ij,...j->...i", precision, self.means, precision=EXACT)
        return _coefficients(
            self.log_weights, log_det, self.means, pull, jax.lax.collapse(precision, -2)
        )

    def expected_terms(self) -> Terms:
        """The mean of the terms under each component."""
        flat = jax.lax.collapse(self.variances, -2)
        return self.terms(self.means).at[..., 1 + self.means.shape[-1] :].add(flat)

    @staticmethod
    def from_sums(sums: Terms, floor: Float[Array, " values"]) -> "FullGaussians":
        """The likeliest mixtures for each component's summed terms, with `floor` added."""
        _, means, products = jnp.split(sums / sums[..., :1], [1, 1 + len(floor)], axis=-1)
        variances = products.reshape(*means.shape, -1) - _outer(means)
        # Rounding in every entry adds up along a row, and must not make the matrix indefinite.
        rounding = _ROUNDING * len(floor) * products[..., :: len(floor) + 1]
        added = rounding + jnp.broadcast_to(floor, means.shape)
        variances += jnp.vectorize(jnp.diag, signature="(d)->(d,d)")(added)
        return FullGaussians(jax.nn.log_softmax(jnp.log(sums[..., 0])), means, variances)


Gaussians = DiagonalGaussians | FullGaussians
