"""The person model behind the `profile` model: a fusion of two scores."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.face import Face, without_padding
from facepose_jax.core.maths import safe_divide
from facepose_jax.gallery.cosines import matmul_block_size
from facepose_jax.gallery.person_model import PersonModel
from facepose_jax.gallery.pose_models import Adapted, PoseCoefficients
from facepose_jax.gallery.templates import Templates, TemplateSet


class FusedParts(NamedTuple):
    """A person as `Fused` models them.

    Attributes:
        posed: the adapted model of the prior's nodes.
        mean: the mean of the further nodes over the views, as one template.
        weights: each further node's highest weight in any view.
    """

    posed: PoseCoefficients
    mean: TemplateSet
    weights: Float[Array, "*people further_nodes"]


class Fused(PersonModel):
    """An adapted model of a face's first nodes, and a mean of further nodes that ignore the pose.

    The score is the mean of the two cosines. The second counts as far as both the probe and the
    person have weight in one of its nodes.

    Attributes:
        adapted: the model of as many nodes as its prior has.
    """

    adapted: Adapted

    def _split(self, face: Face) -> list[Face]:
        nodes = len(self.adapted.prior.factors)
        return [
            Face(face.features[..., part, :], face.angles, face.weights[..., part])
            for part in (slice(nodes), slice(nodes, None))
        ]

    def fit(self, views: Face) -> FusedParts:
        """Both models of one person's stacked `views`."""
        posed, rest = self._split(without_padding(views))
        share = safe_divide(rest.weights, rest.weights.sum(axis=0, keepdims=True))
        mean = jnp.sum(share[..., None] * rest.features, axis=0, keepdims=True)
        weights = rest.weights.max(axis=0)
        template = Templates().fit(Face(mean, rest.angles[:1], weights[None]))
        return FusedParts(self.adapted.fit(posed), template, weights)

    def compare(self, models: FusedParts, probe: Face) -> Float[Array, " people"]:
        """The weighted mean of the probe's two cosines with each person."""
        posed, rest = self._split(probe)
        share = jnp.max(models.weights * rest.weights[None], axis=1)
        first = self.adapted.compare(models.posed, posed)
        return (first + share * Templates().compare(models.mean, rest)) / (1 + share)

    def probe_shape(self, models: FusedParts) -> tuple[int, int]:
        """The (nodes, features) of both parts together."""
        nodes, features = self.adapted.probe_shape(models.posed)
        return nodes + models.weights.shape[1], features

    def block_size(self, models: FusedParts, probes: int) -> int:
        """Everybody at once, if their scores fit in memory."""
        return matmul_block_size(models, probes)
