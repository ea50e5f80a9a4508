"""Rebuilds the shipped statistics of SFace's impostor scores. The networks stay as they are.

Usage: python -m experiments.train_sface_scores
"""

from functools import partial

from experiments.train_defaults import as_shipped, halved, ship
from experiments.training.colour_sites import colour_sites, generated_faces
from experiments.training.thresholds import impostors_of
from facepose_jax.core.trees import stack
from facepose_jax.decisions import EmbeddingImpostors
from facepose_jax.decisions.cohort import fit_cohort
from facepose_jax.recognition.pretrained import sface_without_thresholds

# About the mean for the everyday portraits of `colour_sites`.
USUAL_LENGTH = 12.5


def main() -> None:
    recognizer = sface_without_thresholds()
    cohort = as_shipped(fit_cohort(stack(result.face for result in generated_faces(recognizer))))
    kind = partial(EmbeddingImpostors, usual_length=USUAL_LENGTH)
    sites = colour_sites(recognizer)
    ship("sface_scores", halved(impostors_of(recognizer, cohort, sites, kind, in_sample=False)))


if __name__ == "__main__":
    main()
