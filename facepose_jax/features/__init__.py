"""Feature extractors: their interface, their crops, the built-in Gabor jets, and networks."""

from facepose_jax.features.alignment import Alignment, five_point_alignment, pose_alignment
from facepose_jax.features.describer import Describer, distil, measure
from facepose_jax.features.embedder import Embedder
from facepose_jax.features.extractor import Extractor, Precomputed, describe
from facepose_jax.features.fitting import fit_describer
from facepose_jax.features.symmetry import fit_mirror, measure_mirror
from facepose_jax.features.upright import Crop, upright_angles, upright_crop, upright_landmarks

__all__ = [
    "Alignment",
    "Crop",
    "Describer",
    "Embedder",
    "Extractor",
    "Precomputed",
    "describe",
    "distil",
    "fit_describer",
    "fit_mirror",
    "five_point_alignment",
    "measure",
    "measure_mirror",
    "pose_alignment",
    "upright_angles",
    "upright_crop",
    "upright_landmarks",
]
