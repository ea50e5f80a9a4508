"""The joint MLP/HMM (section 3.1.3): a network gives a person's profile model at once."""

from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from facepose_jax.hmm import DiagonalGaussians, Hmm, log_likelihood
from facepose_jax.profile.crops import PIXELS, Mugshot, frontal_half
from facepose_jax.profile.rows import RowMlp, row_mlp

Mugshots = Float[Array, "pairs 64 64"]
# No predicted variance is further than e to this power from the prototype's.
_VARIANCE_REACH = 2.0
# An HMM takes its 4,096 pixels to be independent, so its log odds are scaled down by this.
_SHARPNESS = 0.02


class JointModel(eqx.Module):
    """Row r of a frontal mugshot gives value r of every state's mean, and perhaps its variance.

    Attributes:
        prototype: the common 1D model of profiles' columns, with one diagonal Gaussian a state.
            Training leaves it as it is.
    """

    network: RowMlp
    prototype: Hmm

    def __call__(self, frontal: Mugshot) -> Hmm:
        """This person's model of the columns of their profile."""
        prototype = jax.lax.stop_gradient(self.prototype)
        outputs, states = self.network(frontal_half(frontal)).T[:, None], len(prototype.moves[0])
        emissions = replace(prototype.emissions, means=outputs[:states])
        if len(outputs) > states:
            change = jnp.exp(_VARIANCE_REACH * jnp.tanh(outputs[states:]))
            emissions = replace(emissions, variances=emissions.variances * change)
        return Hmm(prototype.moves, emissions)


def untrained_joint(
    key: PRNGKeyArray, prototype: Hmm, *, variances: bool = False, hidden: int = 16
) -> JointModel:
    """One that at first gives everybody the prototype. The paper's predicts no `variances`."""
    means = prototype.emissions.means
    if not isinstance(prototype.emissions, DiagonalGaussians) or means.shape[1:] != (1, PIXELS):
        raise ValueError("expected a 1D prototype of 64 values, with one diagonal Gaussian a state")
    start = jnp.pad(means[:, 0].T, [(0, 0), (0, variances * len(means))])
    network = row_mlp(key, (PIXELS, PIXELS // 2), start, hidden=hidden)
    return JointModel(network, prototype)


def mean_error(
    joint: JointModel, frontals: Mugshots, means: Float[Array, "pairs states 1 64"]
) -> Float[Array, ""]:
    """The paper's criterion: the squared error from means re-estimated on each person's profile."""
    return jnp.mean((jax.vmap(joint)(frontals).emissions.means - means) ** 2)


def identification_loss(
    joint: JointModel,
    frontals: Mugshots,
    profiles: Mugshots,
    people: Int[Array, " pairs"],
) -> Float[Array, ""]:
    """The cross-entropy of finding each profile's own person, through the forward algorithm.

    `people` numbers each pair's person.
    """
    scores = jax.vmap(log_likelihood, (None, 0))(jax.vmap(joint)(frontals), profiles.swapaxes(1, 2))
    own = people[:, None] == people[None]
    return -jax.nn.logsumexp(jax.nn.log_softmax(_SHARPNESS * scores), axis=1, where=own).mean()
