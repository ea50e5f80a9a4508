"""The shipped feature extractor: Gabor jets at the graph's nodes."""

from facepose_jax.features.describer import Describer, Extractor, describe, distil, measure
from facepose_jax.features.fitting import fit_describer
from facepose_jax.features.symmetry import fit_mirror, measure_mirror
from facepose_jax.features.upright import upright_angles, upright_crop, upright_landmarks

__all__ = [
    "Describer",
    "Extractor",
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
