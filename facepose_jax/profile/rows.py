"""The row-wise MLP (section 2.1): a point of the head is at one height in both views."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from facepose_jax.core.layers import linear, random_linear


class RowMlp(eqx.Module):
    """One small network for each row, from that row of the input and its neighbours.

    Attributes:
        hidden: stacked over the rows, with sigmoid units.
        output: likewise, and linear. Callers add the activation that suits them.
        reach: how many rows above and below each network sees. The edge rows repeat.
    """

    hidden: eqx.nn.Linear
    output: eqx.nn.Linear
    reach: int = eqx.field(static=True)

    def __call__(self, image: Float[Array, "rows columns"]) -> Float[Array, "rows outputs"]:
        """Each row's outputs, for an image with values in [0, 1]."""
        rows, _, inputs = self.hidden.weight.shape
        if image.shape != (expected := (rows, inputs // (2 * self.reach + 1))):
            raise ValueError(f"expected an image of shape {expected}, got {image.shape}")
        near = np.clip(
            np.arange(rows)[:, None] + np.arange(-self.reach, self.reach + 1), 0, rows - 1
        )

        def row(hidden: eqx.nn.Linear, output: eqx.nn.Linear, values: Array) -> Array:
            # Centred inputs and units spare training from first undoing their means.
            return output(2 * jax.nn.sigmoid(hidden(4 * values - 2)) - 1)

        return jax.vmap(row)(self.hidden, self.output, image[near].reshape(rows, -1))


def row_mlp(
    key: PRNGKeyArray,
    shape: tuple[int, int],
    start: Float[Array, "rows outputs"],
    *,
    hidden: int = 16,
    reach: int = 1,
) -> RowMlp:
    """An untrained network for images of `shape`, whose outputs are at first `start`."""
    rows, inputs = shape[0], (2 * reach + 1) * shape[1]
    first = jax.vmap(lambda key: random_linear(key, inputs, hidden, gain=1.0))(
        jax.random.split(key, rows)
    )
    start = jnp.asarray(start, float)
    return RowMlp(first, linear(jnp.zeros((*start.shape, hidden), start.dtype), start), reach)
