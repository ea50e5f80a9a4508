"""A common subspace for frontal and profile views, by canonical correlation analysis (CCA)."""

from collections.abc import Sequence
from functools import partial

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from facepose_jax.core.maths import EXACT, as_float, safe_divide, unit
from facepose_jax.core.solvers import eigh_sequential, svd_sequential
from facepose_jax.graph.filters import Dense
from facepose_jax.profile.cues import Cues

Groups = Float[Array, "groups values"]
# For each field of `Cues`: the CCA's ridge, the canonical directions kept per group, and a weight.
_SETTINGS = ((0.25, 16, 1.0), (0.7, 32, 0.9), (0.03, 16, 1.7), (0.05, 16, 1.0), (0.4, 16, 1.0))
_MIXING_RIDGE = 20


def _variates(layers: Sequence[Dense], cues: Sequence[Groups]) -> Float[Array, " variates"]:
    each = (
        jnp.einsum("gv,gvk->gk", groups, layer.weight, precision=EXACT) + layer.bias
        for layer, groups in zip(layers, cues, strict=True)
    )
    return jnp.concatenate([x.ravel() for x in each])


class SharedSpace(eqx.Module):
    """Projects frontal and profile cues to embeddings that are compared by cosine similarity.

    Make one with `fit_shared_space`.

    Attributes:
        frontal: for each field of `Cues`, the CCA projections of frontal views, stacked by group.
        profile: the same for profiles.
        mixing: a regularised PCA whitening of all the canonical variates. It keeps the leading
            components, and scales down those that many groups repeat.
    """

    frontal: tuple[Dense, ...]
    profile: tuple[Dense, ...]
    mixing: Float[Array, "variates size"]

    def of_frontal(self, cues: Cues) -> Float[Array, " size"]:
        """Embed one side of a frontal face.

        Args:
            cues: of that side, without batch axes.

        Returns:
            A vector of unit length.
        """
        return unit(jnp.matmul(_variates(self.frontal, cues), self.mixing, precision=EXACT))

    def of_profile(self, cues: Cues) -> Float[Array, " size"]:
        """Embed a profile.

        Args:
            cues: of the side that it shows, without batch axes.

        Returns:
            A vector of unit length.
        """
        return unit(jnp.matmul(_variates(self.profile, cues), self.mixing, precision=EXACT))


def _whitener(rows: Float[Array, "pairs values"], ridge: float) -> Float[Array, "values values"]:
    eigenvalues, axes = eigh_sequential(rows.T @ rows)
    return axes / jnp.sqrt(eigenvalues + ridge * eigenvalues.mean() + 1e-12)[None]


def _canonical(x: Array, y: Array, ridge: float, kept: int) -> tuple[Array, Array]:
    """Ridge CCA of centred rows. Directions are weighted as in a Gaussian log-likelihood ratio."""
    for_x, for_y = _whitener(x, ridge), _whitener(y, ridge)
    left, correlation, right = svd_sequential(for_x.T @ (x.T @ y) @ for_y)
    gain = jnp.sqrt(correlation / (1 - correlation**2))[None, :kept]
    return for_x @ left[:, :kept] * gain, for_y @ right[:kept].T * gain


@partial(jax.jit, static_argnames="size")
def fit_shared_space(
    frontals: Cues,
    profiles: Cues,
    sources: Int[Array, " pairs"],
    shares: Float[Array, " sources"],
    *,
    size: int = 256,
) -> SharedSpace:
    """Fit the frontal-profile subspace in closed form: ridge CCA per group of cues, then PCA.

    Groups are fitted separately because a few hundred values each generalise from few people, where
    all together do not.

    Args:
        frontals: cues with a leading axis of pairs. Each is one side of a person, from the front.
        profiles: the same sides of the same people, in profile.
        sources: the index of each pair's data set, from 0. Each set is centred on its own mean, or
            the space would tell cameras apart.
        shares: each data set's total weight.
        size: the embedding's length. `ProfileDescriber` needs a multiple of its features per node.

    Returns:
        The projections for both views.
    """
    member = jax.nn.one_hot(sources, len(shares), dtype=shares.dtype)
    average = safe_divide(member, member.sum(axis=0, keepdims=True))
    weights = average @ shares / jnp.sum(average @ shares)

    def centred(rows: Array) -> Array:
        rows = as_float(rows).astype(weights.dtype)
        return jnp.sqrt(weights)[:, None] * (rows - member @ (average.T @ rows))

    def group(ridge: float, kept: int, gain: float, both: tuple[Array, Array]) -> list:
        directions = _canonical(centred(both[0]), centred(both[1]), ridge, kept)
        return [
            Dense(gain * axes, -gain * (weights @ rows.astype(weights.dtype)) @ axes)
            for rows, axes in zip(both, directions, strict=True)
        ]

    with jax.default_matmul_precision("highest"):
        families = [
            jax.lax.map(partial(group, *settings), (x.swapaxes(0, 1), y.swapaxes(0, 1)))
            for settings, x, y in zip(_SETTINGS, frontals, profiles, strict=True)
        ]
        frontal, profile = zip(*families, strict=True)
        rows = [
            centred(jax.vmap(partial(_variates, layers))(own))
            for layers, own in ((frontal, frontals), (profile, profiles))
        ]
        mixing = _whitener(jnp.concatenate(rows), _MIXING_RIDGE)[:, -size:]
    return SharedSpace(frontal, profile, mixing)
