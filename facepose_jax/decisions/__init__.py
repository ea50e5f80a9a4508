"""Open-set decisions: the statistics of impostor scores, and the thresholds that follow."""

from facepose_jax.decisions.embeddings import EmbeddingImpostors
from facepose_jax.decisions.impostors import Impostors

__all__ = ["EmbeddingImpostors", "Impostors"]
