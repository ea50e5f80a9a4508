"""The 3D face graph: finding faces, their landmarks and their pose, and training for it."""

from facepose_jax.graph.fitting import from_landmarks
from facepose_jax.graph.locating import locate, locate_faces, locate_in_box
from facepose_jax.graph.matching import FaceGraph, refine, search
from facepose_jax.graph.shape import FaceShape, Location
from facepose_jax.graph.tracking import track
from facepose_jax.graph.training.portraits import Portrait, portrait
from facepose_jax.graph.training.train import Steps, train_graph, untrained_graph

__all__ = [
    "FaceGraph",
    "FaceShape",
    "Location",
    "Portrait",
    "Steps",
    "from_landmarks",
    "locate",
    "locate_faces",
    "locate_in_box",
    "portrait",
    "refine",
    "search",
    "track",
    "train_graph",
    "untrained_graph",
]
