"""A person model for very large galleries: quantised, with short codes that shortlist people."""

from functools import partial
from typing import Literal, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from facepose_jax.core.face import Face
from facepose_jax.core.maths import EXACT, as_float, safe_divide, unit
from facepose_jax.core.solvers import eigh_sequential, qr_sequential
from facepose_jax.core.trees import map_blocks
from facepose_jax.gallery.cosines import cosine, dot
from facepose_jax.gallery.person_model import FirstPass, PersonModel
from facepose_jax.gallery.pose_models import PoseCoefficients, PoseModel

_LENGTH_CODE = 64
# The integers are widened to floats before they are scored.
_WIDENED_PER_BLOCK = 2048


class Codes(NamedTuple):
    """Short vectors whose products approximate a cosine's numerator and squared denominator."""

    product: Float[Array, "*people dimensions"]
    length: Float[Array, "*people length_code"]


class Quantised(NamedTuple):
    """A person as `Compact` keeps them.

    Attributes:
        rounded: the coefficients, as shares of their scale over the integer type's range.
        scales: the largest coefficient of each node and term.
        grams: as in `PoseCoefficients`.
        codes: for the first pass.
    """

    rounded: Int[Array, "*people nodes terms features"]
    scales: Float[Array, "*people nodes terms"]
    grams: Float[Array, "*people nodes products"]
    codes: Codes


class Compact(PersonModel):
    """An implicit model, quantised. `top_k` scores only the people whose PCA codes score best.

    Make one with `fit_compact`.

    Attributes:
        kind: the model that is quantised.
        metric: per node, scales the terms by how much the probes use them.
        inverse_metric: its inverse, transposed.
        axes: the principal axes of the scaled models.
        length_axes: those of the models' Gram matrices, and of the probes' weights on them.
        bits: of each coefficient, which has a scale for its node and term.
        shortlist: how many people are scored in full for each probe, or 4 `k` if that is more.
    """

    kind: PoseModel
    metric: Float[Array, "nodes terms terms"]
    inverse_metric: Float[Array, "nodes terms terms"]
    axes: Float[Array, "dimensions coefficients"]
    length_axes: Float[Array, "length_code products"]
    bits: Literal[8, 16] = eqx.field(static=True)
    shortlist: int = eqx.field(static=True)

    def _codes(self, metric: Array, coefficients: Array, grams: Array) -> Codes:
        scaled = _scaled(metric, coefficients)
        return Codes(dot(self.axes, scaled.ravel()), dot(self.length_axes, grams.ravel()))

    def fit(self, views: Face) -> Quantised:
        """`kind`'s model of one person's stacked `views`, quantised."""
        exact = self.kind.fit(views)
        # A cosine ignores the model's size, and float16 has a narrow range.
        peak = jnp.max(jnp.abs(exact.coefficients))
        coefficients = safe_divide(exact.coefficients, peak)
        grams = safe_divide(exact.grams, peak**2)
        # Integers, since XLA's CPU code widens a whole array of bfloat16 to gather a few rows.
        integers = jnp.int8 if self.bits == 8 else jnp.int16
        scales = jnp.max(jnp.abs(coefficients), axis=-1).astype(jnp.float16)
        shares = jnp.clip(safe_divide(coefficients, scales[..., None].astype(peak.dtype)), -1, 1)
        return Quantised(
            jnp.round(shares * jnp.iinfo(integers).max).astype(integers),
            scales,
            grams.astype(jnp.float16 if self.bits == 8 else grams.dtype),
            self._codes(self.metric, coefficients, grams),
        )

    def compare(self, models: Quantised, probe: Face) -> Float[Array, " people"]:
        """`kind`'s cosine between the probe and each quantised model."""
        query = self.kind.query(probe)
        floats = query.features.dtype
        steps = models.scales[..., None].astype(floats) / jnp.iinfo(models.rounded.dtype).max
        widened = PoseCoefficients(
            models.rounded.astype(floats) * steps, models.grams.astype(floats)
        )
        return query.cosines(widened)

    def estimate(self, codes: Codes, probe: Face) -> Float[Array, " people"]:
        """The same cosine, from the people's codes alone."""
        query = self.kind.query(probe)
        asked = self._codes(self.inverse_metric, query.features, query.pose_products)
        # With the probe first, a batch's products come as rows, and XLA transposes nothing.
        inner = partial(jnp.inner, precision=EXACT)
        return cosine(inner(asked.product, codes.product), inner(asked.length, codes.length))

    def probe_shape(self, models: Quantised) -> tuple[int, int]:
        """The (nodes, features) that were enrolled."""
        return models.rounded.shape[1], models.rounded.shape[3]

    def block_size(self, models: Quantised, probes: int) -> int:
        """As many as can be widened to floats at a time."""
        return _WIDENED_PER_BLOCK

    def first_pass(self, models: Quantised) -> FirstPass:
        """The search of the codes."""
        return FirstPass(models.codes, self.estimate, self.shortlist)


def _scaled(metric: Array, coefficients: Float[Array, "nodes terms features"]) -> Array:
    return jnp.sum(metric[..., None] * coefficients[:, :, None], axis=1)


def _principal(
    rows: Float[Array, "rows size"], count: int, key: Array
) -> Float[Array, "count size"]:
    """Orthonormal rows that span the strongest axes, by subspace iteration."""
    axes = jax.random.normal(key, (rows.shape[1], min(count, *rows.shape)), rows.dtype)
    for _ in range(3):
        axes = qr_sequential(jnp.linalg.multi_dot([rows.T, rows, axes], precision=EXACT))[0]
    return axes.T


@partial(jax.jit, static_argnames=("dimensions", "bits", "shortlist"))
def fit_compact(
    kind: PoseModel,
    views: Face,
    probes: Face,
    key: PRNGKeyArray,
    *,
    dimensions: int = 512,
    bits: Literal[8, 16] = 16,
    shortlist: int = 1024,
) -> Compact:
    """Learn the codes from a sample of the people, and of the faces that will be searched for.

    Args:
        kind: the models to keep.
        views: of a few thousand people, as for `enroll`. There must be more than `dimensions`.
        probes: a batch of a few hundred that covers their poses. They may be of anybody.
        key: the source of all randomness.
        dimensions: the length of a person's code.
        bits: see `Compact`.
        shortlist: likewise.

    Returns:
        A person model to `enroll` with, in place of `kind`.
    """
    if not isinstance(kind, PoseModel) or bits not in (8, 16) or shortlist < 1:
        raise ValueError("expected an Implicit or Adapted kind, 8 or 16 bits, and a shortlist")
    if views.features.ndim != 4 or not 0 < dimensions < len(views.features):
        raise ValueError(f"{dimensions} dimensions need the views of more people than that")
    coefficients, grams = map_blocks(kind.fit, jax.tree.map(as_float, views), size=32)
    asked, lengths = jax.vmap(kind.query)(probes)
    use = jnp.einsum("pntf,pnsf->nts", asked, asked, precision=EXACT)
    strength, terms = jax.vmap(eigh_sequential)(use)
    # The floor covers the poses and nodes that the sample lacks.
    root = jnp.sqrt(strength + 1e-3 * strength.mean())[:, None]
    scaled = jax.vmap(_scaled, (None, 0))(terms * root, coefficients)
    axes = _principal(jax.lax.collapse(scaled, 1), dimensions, key)
    # The probes' axes alone would give lengths near zero, and so wild cosines, at rare poses.
    both = unit(jax.lax.collapse(jnp.concatenate([lengths, grams[: 2 * len(lengths)]]), 1))
    length_axes = _principal(both, _LENGTH_CODE, key)
    return Compact(kind, terms * root, terms / root, axes, length_axes, bits, shortlist)
