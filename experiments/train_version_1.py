"""Rebuilds the score statistics that galleries of version 0.1.0 get when they are opened.

Those galleries keep their own features, but are searched with today's graph.

Usage: python -m experiments.train_version_1 WEIGHTS_OF_VERSION_0.1.0
"""

import sys
from dataclasses import replace
from pathlib import Path

import facepose_jax as fp
from experiments.train_defaults import as_shipped, halved, ship
from experiments.training.thresholds import cohort_of, impostors_of
from facepose_jax.recognition.defaults import ProfileParts


def main(weights: Path) -> None:
    plain = as_shipped(fp.load(weights / "recognizer.safetensors", fp.Recognizer))
    space = as_shipped(fp.load(weights / "profile.safetensors", ProfileParts).space)
    cohort, impostors = as_shipped(cohort_of(plain)), {}
    for recognizer in plain, fp.with_shared_space(plain, space):
        # A recognizer binds them to its own features.
        impostors |= replace(recognizer, impostors=impostors_of(recognizer, cohort)).impostors
    ship("version_1", halved(impostors))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
