"""Gaussian mixture (GMM) emissions, in exponential-family form.

A log density is linear in a frame's sufficient statistics (1, x, x²), here called its terms. All
densities are then one matmul, whose gradient gives the statistics that Baum-Welch accumulates.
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


def _natural_parameters(
    log_weights: Array, log_det: Array, means: Array, precision_mean: Array, flat_precision: Array
) -> Terms:
    """The coefficients of (1, x, x²) in each component's log weight plus log density."""
    normaliser = (
        log_det + means.shape[-1] * math.log(2 * math.pi) + jnp.sum(means * precision_mean, axis=-1)
    )
    constant = jax.nn.log_softmax(log_weights) - normaliser / 2
    return jnp.concatenate([constant[..., None], precision_mean, -flat_precision / 2], axis=-1)


def _outer(x: Float[Array, "*batch d"]) -> Float[Array, "*batch d d"]:
    return x[..., :, None] * x[..., None, :]


class DiagonalGaussians(eqx.Module):
    """A Gaussian mixture (GMM) for each state, with diagonal covariances.

    Attributes:
        log_weights: the log mixture weights. They need not be normalised.
        means: each component's mean.
        variances: the diagonal of each component's covariance.
    """

    log_weights: Float[Array, "*states mixtures"]
    means: Float[Array, "*states mixtures values"]
    variances: Float[Array, "*states mixtures values"]

    @staticmethod
    def terms(x: Float[Array, "*batch values"]) -> Terms:
        """The sufficient statistics (1, x, x²) of frames `x`."""
        return jnp.concatenate([jnp.ones_like(x[..., :1]), x, x * x], axis=-1)

    def coefficients(self) -> Terms:
        """The natural parameters. Dotted with `terms`, they give log weight plus log density."""
        log_det, precision = jnp.log(self.variances).sum(axis=-1), 1 / self.variances
        return _natural_parameters(
            self.log_weights, log_det, self.means, self.means * precision, precision
        )

    def expected_terms(self) -> Terms:
        """The expected sufficient statistics under each component."""
        return self.terms(self.means).at[..., 1 + self.means.shape[-1] :].add(self.variances)

    @staticmethod
    def from_sums(sums: Terms, floor: Float[Array, " values"]) -> "DiagonalGaussians":
        """The M step: mixtures from accumulated statistics `sums`, with a variance `floor`."""
        _, means, squares = jnp.split(sums / sums[..., :1], [1, 1 + len(floor)], axis=-1)
        variances = jnp.maximum(squares - means**2, jnp.broadcast_to(floor, means.shape))
        return DiagonalGaussians(jax.nn.log_softmax(jnp.log(sums[..., 0])), means, variances)


class FullGaussians(eqx.Module):
    """A Gaussian mixture (GMM) for each state, with full covariances.

    Attributes:
        log_weights: the log mixture weights. They need not be normalised.
        means: each component's mean.
        variances: each component's covariance matrix.
    """

    log_weights: Float[Array, "*states mixtures"]
    means: Float[Array, "*states mixtures values"]
    variances: Float[Array, "*states mixtures values values"]

    @staticmethod
    def terms(x: Float[Array, "*batch values"]) -> Terms:
        """The sufficient statistics (1, x, x xᵀ) of frames `x`, flattened."""
        products = jax.lax.collapse(_outer(x), -2)
        return jnp.concatenate([jnp.ones_like(x[..., :1]), x, products], axis=-1)

    def coefficients(self) -> Terms:
        """The natural parameters. Dotted with `terms`, they give log weight plus log density."""
        precision, log_det = jnp.vectorize(invert_positive, signature="(d,d)->(d,d),()")(
            self.variances
        )
        precision_mean = jnp.einsum("...ij,...j->...i", precision, self.means, precision=EXACT)
        return _natural_parameters(
            self.log_weights, log_det, self.means, precision_mean, jax.lax.collapse(precision, -2)
        )

    def expected_terms(self) -> Terms:
        """The expected sufficient statistics under each component."""
        flat = jax.lax.collapse(self.variances, -2)
        return self.terms(self.means).at[..., 1 + self.means.shape[-1] :].add(flat)

    @staticmethod
    def from_sums(sums: Terms, floor: Float[Array, " values"]) -> "FullGaussians":
        """The M step: mixtures from accumulated statistics `sums`; `floor` adds to the diagonal."""
        _, means, products = jnp.split(sums / sums[..., :1], [1, 1 + len(floor)], axis=-1)
        variances = products.reshape(*means.shape, -1) - _outer(means)
        # Diagonal loading, so that a row's summed rounding errors can't make the matrix indefinite.
        rounding = _ROUNDING * len(floor) * products[..., :: len(floor) + 1]
        added = rounding + jnp.broadcast_to(floor, means.shape)
        variances += jnp.vectorize(jnp.diag, signature="(d)->(d,d)")(added)
        return FullGaussians(jax.nn.log_softmax(jnp.log(sums[..., 0])), means, variances)


Gaussians = DiagonalGaussians | FullGaussians
