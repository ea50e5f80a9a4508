"""The kind of person model behind the `profile` model."""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.face import Face, without_padding
from facepose_jax.core.maths import safe_divide
from facepose_jax.gallery.cosines import Adapted, Model, Templates


class Fused(eqx.Module):
    """`adapted` on its prior's nodes, and the mean view on further ones that ignore the pose.

    The score is the mean of the two cosines. The second counts as far as both the probe and the
    person have weight in one of its nodes.
    """

    adapted: Adapted

    def _split(self, face: Face) -> list[Face]:
        nodes = len(self.adapted.prior.factors)
        return [
            Face(face.features[..., part, :], face.angles, face.weights[..., part])
            for part in (slice(nodes), slice(nodes, None))
        ]

    def fit(self, views: Face) -> Model:
        """The adapted model, the mean as one template, and each further node's weight."""
        posed, rest = self._split(without_padding(views))
        share = safe_divide(rest.weights, rest.weights.sum(axis=0, keepdims=True))
        mean = jnp.sum(share[..., None] * rest.features, axis=0, keepdims=True)
        known = rest.weights.max(axis=0)
        return (
            *self.adapted.fit(posed),
            *Templates().fit(Face(mean, rest.angles[:1], known[None])),
            known,
        )

    def compare(self, models: Model, probe: Face) -> Float[Array, " people"]:
        """Each person's fused cosine."""
        (posed, rest), (coefficients, grams, mean, lengths, known) = self._split(probe), models
        trust = jnp.max(known * rest.weights[None], axis=1)
        first = self.adapted.compare((coefficients, grams), posed)
        second = Templates().compare((mean, lengths), rest)
        return (first + trust * second) / (1 + trust)
