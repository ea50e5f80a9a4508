"""Level 5 of the search: which nodes really show skin, and not a cover or a blur.

The crop is turned and mirrored as the refiner's is.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from facepose_jax.core.maths import smoothstep
from facepose_jax.graph.filters import (
    JET_STRIDE,
    Dense,
    coarsen,
    dense,
    learned_jets,
    spread,
    widen,
)
from facepose_jax.graph.shape import COVERED

PIXELS, SPAN = 64, 1.6
# A node has its full weight from this probability of being seen, and the least below the other.
_SEEN, _UNSEEN = 0.9, 0.7


class OcclusionDetector(eqx.Module):
    """A small convolutional network, read out under each node.

    Attributes:
        identities: a learned vector for each node, which tells the readout what to expect there.
    """

    jets: Dense
    coarsening: Dense
    context: tuple[Dense, ...]
    hidden: Dense
    identities: Float[Array, "nodes hidden"]
    readout: Dense

    def __call__(
        self, crop: Float[Array, "p p"], landmarks: Float[Array, "nodes 2"]
    ) -> Float[Array, " nodes"]:
        """The log-odds that each node is seen. `landmarks` are in the crop's units."""
        cells, log = PIXELS // JET_STRIDE, jnp.log(jnp.maximum(crop, 0) + 0.06)
        # Jets ignore brightness, but dark lenses and black padding are known by it.
        shade = log.reshape(cells, JET_STRIDE, cells, JET_STRIDE).mean(axis=(1, 3))[..., None]
        middle = shade[cells // 4 : -cells // 4, cells // 4 : -cells // 4].mean()
        fine = jnp.concatenate([learned_jets(self.jets, crop), shade - middle, shade + 1], axis=-1)
        coarse = coarsen(self.coarsening, fine)
        for layer in self.context:
            coarse = widen(layer, coarse)
        under = [
            spread(landmarks, len(m), SPAN) @ m.reshape(-1, m.shape[-1]) for m in (fine, coarse)
        ]
        overall = jnp.broadcast_to(coarse.mean(axis=(0, 1))[None], under[1].shape)
        hidden = self.hidden(jnp.concatenate([*under, overall], axis=1)) + self.identities
        return self.readout(jax.nn.relu(hidden))[:, 0] + 2


def node_weights(odds: Float[Array, " nodes"]) -> Float[Array, " nodes"]:
    """How far each node should count, given the log-odds that it is seen."""
    return jnp.maximum(smoothstep(jax.nn.sigmoid(odds), _UNSEEN, _SEEN), COVERED)


def untrained_occlusion_detector(key: PRNGKeyArray, nodes: int) -> OcclusionDetector:
    """An occlusion detector with random filters, for a graph of this many nodes."""
    keys, fine, coarse, hidden = jax.random.split(key, 7), 16, 32, 64
    return OcclusionDetector(
        jets=dense(keys[0], 64, fine - 2),
        coarsening=dense(keys[1], 16 * fine, coarse),
        context=tuple(dense(key, 9 * coarse, coarse, gain=0.5) for key in keys[2:5]),
        hidden=dense(keys[5], fine + 2 * coarse, hidden),
        identities=jnp.zeros((nodes, hidden)),
        readout=dense(keys[6], hidden, 1, gain=0.1),
    )
