"""Left-right hidden Markov models (HMMs), 1D and pseudo-2D, with Gaussian mixtures (GMMs)."""

from facepose_jax.hmm.emissions import DiagonalGaussians, FullGaussians
from facepose_jax.hmm.inference import Alignment, log_likelihood, posteriors, viterbi
from facepose_jax.hmm.model import Hmm
from facepose_jax.hmm.observations import block_dct, column_strips
from facepose_jax.hmm.training import baum_welch, initial_hmm

__all__ = [
    "Alignment",
    "DiagonalGaussians",
    "FullGaussians",
    "Hmm",
    "baum_welch",
    "block_dct",
    "column_strips",
    "initial_hmm",
    "log_likelihood",
    "posteriors",
    "viterbi",
]
