"""Types, geometry and numerics that every other part shares."""

from facepose_jax.core.face import Face
from facepose_jax.core.placement import Placement
from facepose_jax.core.rotations import (
    pose_to_rotation,
    pose_to_view,
    rotation_to_pose,
    view_to_pose,
)
from facepose_jax.core.sampling import sample, to_gray
from facepose_jax.core.trees import stack, take

__all__ = [
    "Face",
    "Placement",
    "pose_to_rotation",
    "pose_to_view",
    "rotation_to_pose",
    "sample",
    "stack",
    "take",
    "to_gray",
    "view_to_pose",
]
