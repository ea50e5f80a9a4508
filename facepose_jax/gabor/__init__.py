"""Gabor jets: the filter bank, transforms, similarity and displacement."""

from facepose_jax.gabor.bank import GaborBank, gabor_bank
from facepose_jax.gabor.dense import transform
from facepose_jax.gabor.responses import jets, magnitude, phase
from facepose_jax.gabor.similarity import displacement, magnitude_similarity, phase_similarity

__all__ = [
    "GaborBank",
    "displacement",
    "gabor_bank",
    "jets",
    "magnitude",
    "magnitude_similarity",
    "phase",
    "phase_similarity",
    "transform",
]
