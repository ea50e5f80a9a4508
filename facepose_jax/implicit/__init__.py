"""Implicit models: any per-node values as a linear or piecewise linear function of pose.

Equation and section numbers are those of Hüsken et al., "Evaluation of implicit 3D modeling for
pose invariant face recognition".
"""

from facepose_jax.implicit.analysis import AnalysisMapping, fit_analysis
from facepose_jax.implicit.basis import Basis, LinearBasis, PiecewiseBasis, yaw_pieces
from facepose_jax.implicit.clustering import cluster_poses
from facepose_jax.implicit.components import keep_components
from facepose_jax.implicit.mirror import Mirror
from facepose_jax.implicit.model import ImplicitModel, fit
from facepose_jax.implicit.prior import Prior, adapt
from facepose_jax.implicit.prior_training import learn_prior

__all__ = [
    "AnalysisMapping",
    "Basis",
    "ImplicitModel",
    "LinearBasis",
    "Mirror",
    "PiecewiseBasis",
    "Prior",
    "adapt",
    "cluster_poses",
    "fit",
    "fit_analysis",
    "keep_components",
    "learn_prior",
    "yaw_pieces",
]
