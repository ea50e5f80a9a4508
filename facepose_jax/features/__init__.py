"""Feature extractors: their interface, their crops, and the built-in one of Gabor jets."""

from facepose_jax.features.describer import Describer, distil, measure
from facepose_jax.features.extractor import Extractor, Precomputed, describe
from facepose_jax.features.fitting import fit_describer
from facepose_jax.features.symmetry import fit_mirror, measure_mirror
from facepose_jax.features.upright import Crop, upright_angles, upright_crop, upright_landmarks

__all__ = [
    "Crop",
    "Describer",
    "Extractor",
    "Precomputed",
    "describe",
    "distil",
    "fit_describer",
    "fit_mirror",
    "measure",
    "measure_mirror",
    "upright_angles",
    "upright_crop",
    "upright_landmarks",
]
