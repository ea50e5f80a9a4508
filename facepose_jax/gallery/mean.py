"""The person model that averages a person's views."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.face import Face, without_padding
from facepose_jax.core.maths import safe_divide
from facepose_jax.gallery.cosines import cosine, dot, matmul_block_size, weighted_unit
from facepose_jax.gallery.person_model import PersonModel


class MeanFace(NamedTuple):
    """A person as the mean of their views.

    Attributes:
        features: each node's weighted mean.
        squared_lengths: those of each node's mean.
    """

    features: Float[Array, "*people nodes features"]
    squared_lengths: Float[Array, "*people nodes"]


class Mean(PersonModel):
    """Each person is the weighted mean of their views, as is usual for a network's embeddings."""

    def fit(self, views: Face) -> MeanFace:
        """The mean of one person's stacked `views`, each node by its weight."""
        weights = views.weights[..., None]
        total = jnp.sum(weights * without_padding(views).features, axis=0)
        features = safe_divide(total, weights.sum(axis=0))
        return MeanFace(features, jnp.sum(features**2, axis=-1))

    def compare(self, models: MeanFace, probe: Face) -> Float[Array, " people"]:
        """The cosine between the probe and each person's mean."""
        return cosine(
            dot(models.features, weighted_unit(probe)), dot(models.squared_lengths, probe.weights)
        )

    def probe_shape(self, models: MeanFace) -> tuple[int, int]:
        """The (nodes, features) that were enrolled."""
        return models.features.shape[1], models.features.shape[2]

    def block_size(self, models: MeanFace, probes: int) -> int:
        """Everybody at once, if their scores fit in memory."""
        return matmul_block_size(models, probes)
