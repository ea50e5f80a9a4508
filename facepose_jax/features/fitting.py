"""Fits a describer in closed form, from pairs of photos of the same person."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from facepose_jax.core.face import Face
from facepose_jax.core.maths import safe_divide, safe_sqrt
from facepose_jax.features.describer import Describer, individual
from facepose_jax.gabor import GaborBank
from facepose_jax.implicit import fit, yaw_pieces

_POPULATION_PIECES = 7


def _discriminant(
    pairs: Float[Array, "pairs 2 measures"], weights: Float[Array, " pairs"], features: int
) -> Float[Array, "measures features"]:
    """LDA: the directions in which people differ most relative to their own variation."""
    root = safe_sqrt(safe_divide(weights, 2 * weights.sum()))[:, None]
    difference, total = root * (pairs[:, 0] - pairs[:, 1]), root * (pairs[:, 0] + pairs[:, 1])
    within = difference.T @ difference
    between = (total.T @ total - within) / 2
    spread, axes = jnp.linalg.eigh(within)
    whiten = axes / jnp.sqrt(spread + 0.2 * spread.mean() + 1e-12)[None]
    ratio, directions = jnp.linalg.eigh(whiten.T @ between @ whiten)
    ratio = jnp.maximum(ratio, 0)
    # Each direction counts as it does in the likelihood ratio of same against different people.
    return (whiten @ directions * jnp.sqrt(ratio / (1 + 2 * ratio))[None])[:, ::-1][:, :features]


def _strongest(rows: Float[Array, "rows size"], count: int) -> Float[Array, "count size"]:
    """Principal axes, scaled so that taking them out leaves each as weak as the next one."""
    variance, axes = jnp.linalg.eigh(rows.T @ rows)
    kept, floor = variance[-count:], variance[-count - 1]
    return safe_sqrt(1 - safe_sqrt(safe_divide(floor, kept)))[:, None] * axes[:, -count:].T


def fit_describer(
    bank: GaborBank,
    pairs: Face,
    sources: Int[Array, " pairs"],
    *,
    source_count: int,
    features: int = 32,
    nuisances: int = 192,
) -> Describer:
    """Learn what everybody looks like at each pose, and what varies within one person.

    Args:
        bank: the bank that the pairs were measured with.
        pairs: results of `measure` with leading axes (pairs, 2). A pair is one person under
            different conditions. Pairs at different poses favour features that carry across pose.
        sources: a number from 0 for each pair's camera or data set. What sets a source apart
            counts as a nuisance.
        source_count: how many of those there are.
        features: how many to keep per node.
        nuisances: how many whole-face patterns to take out.

    Returns:
        An extractor. Its thresholds have yet to be measured; see `facepose_jax.calibrate`.
    """
    with jax.default_matmul_precision("highest"):
        faces = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), pairs)
        basis = yaw_pieces(_POPULATION_PIECES)
        population = fit(basis, faces.angles, faces.features, weights=faces.weights, ridge=1.0)
        own = jax.vmap(individual, (None, 0))(population, faces).reshape(pairs.features.shape)
        weights = pairs.weights.min(axis=1)
        whitening = jax.vmap(_discriminant, (2, 1, None))(own, weights, features)

        white = jnp.einsum("pn,pvnm,nmf->pvnf", weights, own, whitening).reshape(len(own), 2, -1)
        within = (white[:, 0] - white[:, 1]) / (2 * len(white)) ** 0.5
        piece = jax.vmap(basis.weights)(pairs.angles[:, 0])
        first = jnp.einsum("pn,pnm,nmf->pnf", pairs.weights[:, 0], own[:, 0], whitening).reshape(
            len(own), -1
        )
        member = (
            jax.nn.one_hot(sources, source_count, dtype=own.dtype)[..., None] * piece[:, None]
        ).reshape(len(own), -1)
        typical = safe_divide(member, member.sum(axis=0, keepdims=True)).T @ first
        patterns = _strongest(jnp.concatenate([within, typical]), nuisances)
    return Describer(bank, population, whitening, patterns.reshape(nuisances, len(whitening), -1))
