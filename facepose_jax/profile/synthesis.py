"""Synthesizes a mugshot of one view from that of the other (section 2.1)."""

from collections.abc import Callable
from typing import Literal

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from facepose_jax.profile.crops import PIXELS, Mugshot, frontal_half, profile_half
from facepose_jax.profile.rows import RowMlp, row_mlp

View = Literal["frontal", "profile"]


class Synthesizer(eqx.Module):
    """View synthesis by a row-wise MLP with sigmoid outputs. See `untrained_synthesizer`.

    Attributes:
        network: reads the half of the source mugshot that the target view also shows.
        target: the view that it makes. For a frontal one it makes the half that the profile shows,
            and mirrors that.
    """

    network: RowMlp
    target: View = eqx.field(static=True)

    def __call__(self, source: Mugshot) -> Mugshot:
        """Synthesize the target view.

        Args:
            source: a person's mugshot in the other view.

        Returns:
            Their mugshot in the `target` view, in [0, 1].
        """
        if self.target == "profile":
            return jax.nn.sigmoid(self.network(frontal_half(source)))
        half = jax.nn.sigmoid(self.network(profile_half(source)))
        return jnp.hstack([half, half[:, ::-1]])


def untrained_synthesizer(
    key: PRNGKeyArray, typical: Mugshot, *, target: View, hidden: int = 16, reach: int = 1
) -> Synthesizer:
    """Initialise a view synthesis network, to train with `checkpoints` and `squared_error`.

    Args:
        key: draws the hidden layer's weights.
        typical: a mugshot of the target view, such as the training set's mean.
        target: the view to synthesize.
        hidden: the number of hidden units for each row.
        reach: how many rows above and below each row's network sees.

    Returns:
        A network that gives `typical`, clipped to [0.02, 0.98], for any input. For a frontal target
        it gives the left half and its mirror image.

    Raises:
        ValueError: if `target` is neither "frontal" nor "profile".

    Examples:
        >>> typical = jnp.full((64, 64), 0.25)
        >>> network = fp.profile.untrained_synthesizer(jax.random.key(0), typical, target="profile")
        >>> round(float(network(jnp.ones((64, 64))).mean()), 3)
        0.25
    """
    if target not in ("frontal", "profile"):
        raise ValueError(f'the target must be "frontal" or "profile", got {target!r}')
    start = jax.scipy.special.logit(jnp.clip(typical, 0.02, 0.98))
    start = start if target == "profile" else frontal_half(start)
    return Synthesizer(
        row_mlp(key, (PIXELS, PIXELS // 2), start, hidden=hidden, reach=reach), target
    )


def squared_error(
    network: Callable[[Array], Array],
    sources: Float[Array, "pairs ..."],
    targets: Float[Array, "pairs ..."],
) -> Float[Array, ""]:
    """Compute the mean squared error (MSE), the paper's training loss for its networks.

    Args:
        network: maps one source to one target, as a `Synthesizer` or `Eigenmugshots` does.
        sources: the inputs.
        targets: the wanted output for each.

    Returns:
        The mean over all pairs and values.
    """
    return jnp.mean((jax.vmap(network)(sources) - targets) ** 2)
