"""Frontal-to-profile recognition and synthesis: the shipped CCA model, and the paper's systems.

Section numbers are those of Wallhoff and Rigoll, "Synthesis and recognition of face profiles".
"""

from facepose_jax.profile.crops import mugshot
from facepose_jax.profile.cues import Cues, cues
from facepose_jax.profile.describer import ProfileDescriber
from facepose_jax.profile.eigenmugshots import (
    Eigenmugshots,
    Eigenspace,
    eigenspace,
    untrained_eigenmugshots,
)
from facepose_jax.profile.joint import JointModel, identification_loss, mean_error, untrained_joint
from facepose_jax.profile.rows import RowMlp
from facepose_jax.profile.rprop import rprop
from facepose_jax.profile.shared_space import SharedSpace, fit_shared_space
from facepose_jax.profile.synthesis import Synthesizer, squared_error, untrained_synthesizer
from facepose_jax.profile.training import checkpoints

__all__ = [
    "Cues",
    "Eigenmugshots",
    "Eigenspace",
    "JointModel",
    "ProfileDescriber",
    "RowMlp",
    "SharedSpace",
    "Synthesizer",
    "checkpoints",
    "cues",
    "eigenspace",
    "fit_shared_space",
    "identification_loss",
    "mean_error",
    "mugshot",
    "rprop",
    "squared_error",
    "untrained_eigenmugshots",
    "untrained_joint",
    "untrained_synthesizer",
]
