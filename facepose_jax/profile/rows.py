"""The row-wise MLP (section 2.1): a point of the head is at one height in both views."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from facepose_jax.core.layers import linear, random_linear
from facepose_jax.core.shapes import check_shape


class RowMlp(eqx.Module):
    """A separate multilayer perceptron (MLP) for each image row, fed by it and its neighbours.

    Attributes:
        hidden: the hidden layers, stacked over the rows. Their units are centred sigmoids.
        output: the linear output layers, stacked likewise. Callers add any activation.
        reach: how many rows above and below each network sees. The edge rows repeat.
    """

    hidden: eqx.nn.Linear
    output: eqx.nn.Linear
    reach: int = eqx.field(static=True)

    def __call__(self, image: Float[Array, "rows columns"]) -> Float[Array, "rows outputs"]:
        """Apply each row's network.

        Args:
            image: gray in [0, 1], of the shape that the network was made for.

        Returns:
            Each row's outputs, before any activation.
        """
        rows, _, inputs = self.hidden.weight.shape
        check_shape("an image", image, (rows, inputs // (2 * self.reach + 1)))
        near = np.clip(
            np.arange(rows)[:, None] + np.arange(-self.reach, self.reach + 1), 0, rows - 1
        )

        def row(hidden: eqx.nn.Linear, output: eqx.nn.Linear, values: Array) -> Array:
            # Zero-centred inputs and activations make training converge sooner.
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
