"""The joint MLP/HMM (section 3.1.3): a network predicts a profile HMM from a frontal mugshot."""

from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from facepose_jax.hmm import DiagonalGaussians, Hmm, log_likelihood
from facepose_jax.profile.crops import PIXELS, Mugshot, frontal_half
from facepose_jax.profile.rows import RowMlp, row_mlp

Mugshots = Float[Array, "pairs 64 64"]
# Bounds |log(predicted variance / the prototype's variance)|.
_MAX_LOG_VARIANCE_RATIO = 2.0
# An HMM treats its 4,096 pixels as independent, so it is overconfident. This scales its scores.
_INVERSE_TEMPERATURE = 0.02


class JointModel(eqx.Module):
    """A hybrid MLP/HMM, which predicts a person's profile HMM from their frontal mugshot.

    Attributes:
        network: maps row r of the mugshot to value r of every state's mean, and optionally of its
            variance.
        prototype: the universal background model (UBM): a 1D HMM of profiles' columns, with one
            diagonal Gaussian per state. Training leaves it fixed.
    """

    network: RowMlp
    prototype: Hmm

    def __call__(self, frontal: Mugshot) -> Hmm:
        """Predict one person's HMM.

        Args:
            frontal: their frontal mugshot.

        Returns:
            A 1D HMM of the columns of their profile mugshot, with the prototype's transitions.
        """
        prototype = jax.lax.stop_gradient(self.prototype)
        outputs, states = self.network(frontal_half(frontal)).T[:, None], len(prototype.moves[0])
        emissions = replace(prototype.emissions, means=outputs[:states])
        if len(outputs) > states:
            change = jnp.exp(_MAX_LOG_VARIANCE_RATIO * jnp.tanh(outputs[states:]))
            emissions = replace(emissions, variances=emissions.variances * change)
        return Hmm(prototype.moves, emissions)


def untrained_joint(
    key: PRNGKeyArray, prototype: Hmm, *, variances: bool = False, hidden: int = 16
) -> JointModel:
    """Initialise the joint MLP/HMM, to train with `mean_error` or `identification_loss`.

    Args:
        key: draws the hidden layer's weights.
        prototype: the UBM: a 1D HMM of profile mugshots' columns, with one diagonal Gaussian per
            state.
        variances: predict the variances as well as the means. The paper does not.
        hidden: the number of hidden units for each row.

    Returns:
        A model that predicts the prototype for everybody.

    Raises:
        ValueError: if the prototype is of another kind.
    """
    means = prototype.emissions.means
    if not isinstance(prototype.emissions, DiagonalGaussians) or means.shape[1:] != (1, PIXELS):
        raise ValueError("expected a 1D prototype of 64 values, with one diagonal Gaussian a state")
    start = jnp.pad(means[:, 0].T, [(0, 0), (0, variances * len(means))])
    network = row_mlp(key, (PIXELS, PIXELS // 2), start, hidden=hidden)
    return JointModel(network, prototype)


def mean_error(
    joint: JointModel, frontals: Mugshots, means: Float[Array, "pairs states 1 64"]
) -> Float[Array, ""]:
    """Compute the paper's loss for the joint model: the mean squared error of the state means.

    Args:
        joint: the model being trained.
        frontals: frontal mugshots.
        means: the targets: the prototype's means, re-estimated on each pair's profile.

    Returns:
        The mean over pairs, states and rows.
    """
    return jnp.mean((jax.vmap(joint)(frontals).emissions.means - means) ** 2)


def identification_loss(
    joint: JointModel,
    frontals: Mugshots,
    profiles: Mugshots,
    people: Int[Array, " pairs"],
) -> Float[Array, ""]:
    """Compute a discriminative loss for the joint model: the cross-entropy of identification.

    Each profile is scored under the HMM of every frontal in the batch, by the forward algorithm. A
    softmax of 0.02 times those log likelihoods gives each frontal's probability.

    Args:
        joint: the model being trained.
        frontals: frontal mugshots.
        profiles: the profile mugshot of each pair.
        people: a label for each pair's person. A person may have several pairs.

    Returns:
        The mean negative log probability of the true person, in nats.
    """
    scores = jax.vmap(log_likelihood, (None, 0))(jax.vmap(joint)(frontals), profiles.swapaxes(1, 2))
    own = people[:, None] == people[None]
    return -jax.nn.logsumexp(
        jax.nn.log_softmax(_INVERSE_TEMPERATURE * scores), axis=1, where=own
    ).mean()
