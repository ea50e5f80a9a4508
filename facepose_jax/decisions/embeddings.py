"""Impostor statistics for a network's embeddings, whose length tells their quality."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from jax.tree_util import register_dataclass

from facepose_jax.core.face import Face
from facepose_jax.decisions.impostors import Impostors
from facepose_jax.io.registry import register

# A sharp profile's embedding is this much shorter than a sharp frontal face's.
_SHORTER_IN_PROFILE = 0.2


@register("embedding_impostors")
@register_dataclass
@dataclass(frozen=True)
class EmbeddingImpostors(Impostors):
    """Faces that a network cannot read get short embeddings, which resemble each other.

    Attributes:
        usual_length: that of a sharp frontal face's embedding.
    """

    usual_length: float = field(kw_only=True, metadata={"static": True})
    # An embedding cannot leave covered nodes out, so past this it tells more of the cover.
    most_shared_cover: ClassVar[float] = 0.6

    def weakness(self, faces: Face) -> float:
        """By what share of their usual length these embeddings fall short, on average."""
        turned = np.sin(np.asarray(faces.angles)[..., :1]) ** 2
        usual = self.usual_length * (1 - _SHORTER_IN_PROFILE * turned.sum(axis=-1))
        lengths = np.linalg.norm(np.asarray(faces.features), axis=(-2, -1))
        return max(1 - float(np.mean(lengths / usual)), 0)
