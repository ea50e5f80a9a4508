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
    """A row-wise MLP with sigmoid outputs, from the relevant half of one view to the other.

    Attributes:
        target: the view that it makes. Of a frontal one it makes the half that the profile shows,
            and mirrors that.
    """

    network: RowMlp
    target: View = eqx.field(static=True)

    def __call__(self, source: Mugshot) -> Mugshot:
        """The same person's mugshot in the `target` view."""
        if self.target == "profile":
            return jax.nn.sigmoid(self.network(frontal_half(source)))
        half = jax.nn.sigmoid(self.network(profile_half(source)))
        return jnp.hstack([half, half[:, ::-1]])


def untrained_synthesizer(
    key: PRNGKeyArray, typical: Mugshot, *, target: View, hidden: int = 16, reach: int = 1
) -> Synthesizer:
    """One that at first makes `typical`, such as the mean of the training mugshots."""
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
    """The paper's training criterion, for any of its networks."""
    return jnp.mean((jax.vmap(network)(sources) - targets) ** 2)
