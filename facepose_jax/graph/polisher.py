"""Level 4 of the search: local regression of the eye, mouth and nose landmarks.

The crop is turned and mirrored as the refiner's is.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from facepose_jax.core.layers import random_linear
from facepose_jax.core.sampling import pixel_grid, sample
from facepose_jax.graph.shape import FaceShape
from facepose_jax.implicit.basis import LinearBasis

PIXELS, SPAN = 76, 1.2
_PATCH = 14
_DEFINITE = {"eye", "lip", "mouth", "tip"}
_BASIS = LinearBasis(2)
Layers = tuple[eqx.nn.Linear, eqx.nn.Linear, eqx.nn.Linear]


class Polisher(eqx.Module):
    """For each of a few nodes, a small network from the patch around it to its move.

    Attributes:
        layers: each stacked over those nodes.
        nodes: their indices in the graph.
    """

    layers: Layers
    nodes: tuple[int, ...] = eqx.field(static=True)

    def __call__(
        self,
        shape: FaceShape,
        crop: Float[Array, "p p"],
        view: Float[Array, "3"],
        landmarks: Float[Array, "nodes 2"],
    ) -> Float[Array, "nodes 2"]:
        """Better landmarks, in the crop's units. Hidden nodes stay where they are."""
        image, nodes = jnp.log(jnp.maximum(crop, 0) + 0.06), np.array(self.nodes, int)
        offsets = jnp.asarray(pixel_grid(_PATCH, _PATCH) + (PIXELS - _PATCH) / 2, crop.dtype)

        def move(layers: Layers, point: Array) -> Array:
            patch = sample(image, offsets.reshape(-1, 2) + point[None] * (PIXELS / SPAN))
            patch -= patch.mean()
            patch *= jax.lax.rsqrt(jnp.mean(patch**2) + 0.003)
            hidden = jax.nn.relu(layers[0](jnp.concatenate([patch, 3 * _BASIS(view[:2])])))
            return 0.01 * layers[2](hidden + jax.nn.relu(layers[1](hidden)))

        moves = jax.vmap(move)(self.layers, landmarks[nodes])
        return landmarks.at[nodes].add(shape.visibility(view)[nodes, None] * moves)


def untrained_polisher(key: PRNGKeyArray, names: tuple[str, ...], width: int) -> Polisher:
    """A polisher for the eyes, the mouth and the nose's tip, which hardly moves them."""

    def layers(key: PRNGKeyArray) -> Layers:
        keys = jax.random.split(key, 3)
        return (
            random_linear(keys[0], _PATCH**2 + _BASIS.terms, 2 * width, gain=1.0),
            random_linear(keys[1], 2 * width, 2 * width, gain=1.0),
            random_linear(keys[2], 2 * width, 2, gain=0.1),
        )

    nodes = tuple(i for i, name in enumerate(names) if _DEFINITE & set(name.split("_")))
    return Polisher(jax.vmap(layers)(jax.random.split(key, len(nodes))), nodes)
