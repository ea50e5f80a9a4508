"""Open-set decisions: the statistics of impostor scores, and the thresholds that follow."""

from facepose_jax.decisions.impostors import Impostors

__all__ = ["Impostors"]
