"""The person model that keeps every view as a template."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.face import Face, without_padding
from facepose_jax.core.maths import safe_sqrt
from facepose_jax.gallery.cosines import cosine, dot, matmul_block_size, weighted_unit
from facepose_jax.gallery.person_model import PersonModel


class TemplateSet(NamedTuple):
    """A person as their views.

    Attributes:
        features: each view's, scaled by the root of its nodes' weights.
        squared_lengths: those of each node's scaled features. They are all zero for padding.
    """

    features: Float[Array, "*people views nodes features"]
    squared_lengths: Float[Array, "*people views nodes"]


class Templates(PersonModel):
    """Nearest neighbour: each person is their views, and the best one counts. Pose is not used."""

    keeps_views: ClassVar[bool] = True

    def fit(self, views: Face) -> TemplateSet:
        """One person's stacked `views` as templates."""
        features = safe_sqrt(views.weights)[..., None] * without_padding(views).features
        return TemplateSet(features, jnp.sum(features**2, axis=-1))

    def compare(self, models: TemplateSet, probe: Face) -> Float[Array, " people"]:
        """The cosine between the probe and each person's best template."""
        each = cosine(
            dot(models.features, weighted_unit(probe)), dot(models.squared_lengths, probe.weights)
        )
        return jnp.max(jnp.where(models.squared_lengths.any(axis=-1), each, -1), axis=1)

    def probe_shape(self, models: TemplateSet) -> tuple[int, int]:
        """The (nodes, features) that were enrolled."""
        return models.features.shape[2], models.features.shape[3]

    def block_size(self, models: TemplateSet, probes: int) -> int:
        """Everybody at once, if their templates' scores fit in memory."""
        return matmul_block_size(models, probes, templates=models.features.shape[1])
