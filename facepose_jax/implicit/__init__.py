"""Implicit models: any per-node values as a linear or piecewise linear function of pose."""

from facepose_jax.implicit.basis import Basis, LinearBasis, PiecewiseBasis, yaw_pieces
from facepose_jax.implicit.clustering import cluster_poses
from facepose_jax.implicit.model import ImplicitModel, fit

__all__ = [
    "Basis",
    "ImplicitModel",
    "LinearBasis",
    "PiecewiseBasis",
    "cluster_poses",
    "fit",
    "yaw_pieces",
]
