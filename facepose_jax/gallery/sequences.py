"""Person models that are HMMs. A face's nodes are then its frames.

Frames of zero weight are padding, and come last. For a pseudo-2D model a frame is a column, with
its rows' values side by side. The score is the log-likelihood ratio against the universal
background model (UBM), divided by the number of values. A person is an `Hmm` of offsets from the
UBM, so a zeroed row stays valid.
"""

import abc

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.face import Face, without_padding
from facepose_jax.core.maths import EXACT, safe_divide
from facepose_jax.gallery.person_model import PersonModel
from facepose_jax.hmm import Hmm, baum_welch, log_likelihood
from facepose_jax.profile import JointModel

# The forward pass keeps a row of states for every pair, which should fit the cache.
_HMMS_PER_BLOCK = 64


def as_frames(frames: Float[Array, "frames ... values"]) -> Face:
    """Wrap one sequence as a face, so that a gallery of HMMs can take it.

    Args:
        frames: the observations, such as the result of `hmm.column_strips` or `hmm.block_dct`.

    Returns:
        A face with one node of weight 1 for each frame, and no angles.
    """
    return Face(
        jax.lax.collapse(frames, 1), jnp.zeros(0, frames.dtype), jnp.ones(len(frames), frames.dtype)
    )


def _sequence(ubm: Hmm, face: Face) -> tuple[Array, Array]:
    frames, values = face.features, ubm.emissions.means.shape[-1]
    if len(ubm.moves) == 2:
        frames = frames.reshape(len(frames), -1, values)
    return frames, jnp.sum(face.weights > 0)


def _offsets(own: Hmm, ubm: Hmm) -> Hmm:
    return jax.tree.map(jnp.subtract, own, ubm)


class SequenceModel(PersonModel):
    """The base of `Hmms` and `Joint`."""

    @property
    @abc.abstractmethod
    def ubm(self) -> Hmm:
        """The universal background model, from which each person's is an offset."""

    def compare(self, models: Hmm, probe: Face) -> Float[Array, " people"]:
        """Each person's log-likelihood ratio, or -inf if the probe has fewer frames than states."""
        ubm = self.ubm
        people = jax.tree.map(lambda shared, offset: shared[None] + offset, ubm, models)
        frames, length = _sequence(ubm, probe)
        ratios = log_likelihood(people, frames, length) - log_likelihood(ubm, frames, length)
        ratios /= (jnp.maximum(length, 1) * frames[0].size).astype(ratios.dtype)
        return jnp.where(length < len(ubm.moves[0]), -jnp.inf, ratios)

    def block_size(self, models: Hmm, probes: int) -> int:
        """As many as fit the cache."""
        return _HMMS_PER_BLOCK


class Hmms(SequenceModel):
    """Each person is a UBM adapted to their views by Baum-Welch.

    Attributes:
        common: the UBM.
        iterations: as in `hmm.baum_welch`.
        relevance: likewise.
        means_only: likewise.
    """

    common: Hmm
    iterations: int = eqx.field(static=True, default=5)
    relevance: float = eqx.field(static=True, default=1.0)
    means_only: bool = eqx.field(static=True, default=True)

    @property
    def ubm(self) -> Hmm:
        """The `common` model."""
        return self.common

    @property
    def fewest_nodes(self) -> int:
        """A view's frames must pass through all the states."""
        return len(self.common.moves[0])

    def fit(self, views: Face) -> Hmm:
        """One person's offsets from the UBM, given their stacked `views`."""
        own = baum_welch(
            self.common,
            *jax.vmap(_sequence, (None, 0))(self.common, views),
            iterations=self.iterations,
            relevance=self.relevance,
            means_only=self.means_only,
        )
        return _offsets(own, self.common)


class Joint(SequenceModel):
    """Views are the columns of frontal mugshots, and probes those of profiles.

    Attributes:
        joint: the network that gives a person's profile HMM from their frontal mugshot.
    """

    joint: JointModel

    @property
    def ubm(self) -> Hmm:
        """The network's prototype, through which no gradient passes."""
        return jax.lax.stop_gradient(self.joint.prototype)

    def fit(self, views: Face) -> Hmm:
        """The mean of the offsets that the network gives for one person's stacked `views`."""
        each = jax.vmap(self.joint)(without_padding(views).features.swapaxes(1, 2))
        used = views.weights.any(axis=1).astype(views.features.dtype)
        share = safe_divide(used, used.sum())
        offsets = jax.vmap(_offsets, (0, None))(each, self.ubm)
        return jax.tree.map(lambda x: jnp.tensordot(share, x, 1, precision=EXACT), offsets)
