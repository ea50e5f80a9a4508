"""The kinds of person model that are HMMs. A face's nodes are then its frames.

Frames of zero weight are padding, and come last. For a pseudo-2D model a frame is a column, with
its rows' values side by side. The score is the log-likelihood ratio against the common model, for
each value.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.face import Face, without_padding
from facepose_jax.core.maths import EXACT, safe_divide
from facepose_jax.gallery.cosines import Model
from facepose_jax.hmm import Hmm, baum_welch, log_likelihood
from facepose_jax.profile import JointModel


def as_frames(frames: Float[Array, "frames ... values"]) -> Face:
    """One sequence, such as the result of `column_strips` or `block_dct`, as a face."""
    return Face(
        jax.lax.collapse(frames, 1), jnp.zeros(0, frames.dtype), jnp.ones(len(frames), frames.dtype)
    )


def _sequence(common: Hmm, face: Face) -> tuple[Array, Array]:
    frames, values = face.features, common.emissions.means.shape[-1]
    if len(common.moves) == 2:
        frames = frames.reshape(len(frames), -1, values)
    return frames, jnp.sum(face.weights > 0)


def _difference(own: Hmm, common: Hmm) -> Model:
    """Kept so, an erased person's zeros are still a model."""
    return tuple(jax.tree.leaves(jax.tree.map(jnp.subtract, own, common)))


def _ratios(common: Hmm, models: Model, probe: Face) -> Float[Array, " people"]:
    leaves, tree = jax.tree.flatten(common)
    people = jax.tree.unflatten(tree, [a[None] + b for a, b in zip(leaves, models, strict=True)])
    frames, length = _sequence(common, probe)
    ratios = log_likelihood(people, frames, length) - log_likelihood(common, frames, length)
    ratios /= (jnp.maximum(length, 1) * frames[0].size).astype(ratios.dtype)
    return jnp.where(length < len(common.moves[0]), -jnp.inf, ratios)


class Hmms(eqx.Module):
    """Each person is the `common` model, trained on their views. The options are `baum_welch`'s."""

    common: Hmm
    iterations: int = eqx.field(static=True, default=5)
    relevance: float = eqx.field(static=True, default=1.0)
    means_only: bool = eqx.field(static=True, default=True)

    def fit(self, views: Face) -> Model:
        """How one person's model differs from the common one."""
        own = baum_welch(
            self.common,
            *jax.vmap(_sequence, (None, 0))(self.common, views),
            iterations=self.iterations,
            relevance=self.relevance,
            means_only=self.means_only,
        )
        return _difference(own, self.common)

    def compare(self, models: Model, probe: Face) -> Float[Array, " people"]:
        """Each person's score."""
        return _ratios(self.common, models, probe)


class Joint(eqx.Module):
    """Views are the columns of frontal mugshots, and probes those of profiles."""

    joint: JointModel

    def fit(self, views: Face) -> Model:
        """The mean of the models that the network gives for the views."""
        each = jax.vmap(self.joint)(without_padding(views).features.swapaxes(1, 2))
        used = views.weights.any(axis=1).astype(views.features.dtype)
        share = safe_divide(used, used.sum())
        prototype = jax.lax.stop_gradient(self.joint.prototype)
        differences = jax.vmap(_difference, (0, None))(each, prototype)
        return jax.tree.map(lambda x: jnp.tensordot(share, x, 1, precision=EXACT), differences)

    def compare(self, models: Model, probe: Face) -> Float[Array, " people"]:
        """Each person's score."""
        return _ratios(jax.lax.stop_gradient(self.joint.prototype), models, probe)
