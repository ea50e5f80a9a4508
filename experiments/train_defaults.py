"""Rebuilds the shipped head model and recognizer from the training people.

Usage: python -m experiments.train_defaults
"""

from dataclasses import replace
from typing import Any

import jax

import facepose_jax as fp
from experiments import data
from experiments.training.london_fit import ict_model
from experiments.training.photos import graph_shape
from experiments.training.population import describer_from, kinds_from
from experiments.training.rounds import complete_graph
from experiments.training.sessions import SOURCES, sessions
from experiments.training.thresholds import cohort_of, impostors_of
from facepose_jax.features import Describer
from facepose_jax.gallery import PersonModel
from facepose_jax.recognition.defaults import WEIGHTS

HEAD_MODES = 20


def halved(tree: object) -> object:
    """Large float arrays as float16."""
    return jax.tree.map(lambda x: x.astype("f2") if x.dtype == "f4" and x.size > 4096 else x, tree)


def as_shipped(tree: Any) -> Any:
    """What users will load: rounded to float16, and widened again."""
    widened = jax.tree.map(lambda x: x.astype("f4") if x.dtype == "f2" else x, halved(tree))
    return jax.device_put(widened)


def ship(name: str, value: object) -> None:
    fp.save(path := WEIGHTS / f"{name}.safetensors", value)
    path.chmod(0o644)


@data.cached
def fitted_parts() -> tuple[Describer, dict[str, PersonModel]]:
    measured = {source: sessions(source) for source in SOURCES}
    describer = describer_from(graph_shape(), measured)
    return describer, kinds_from(graph_shape(), describer, measured)


def main() -> None:
    model = ict_model()
    model = replace(model, identity=model.identity[:HEAD_MODES])
    ship("head_model", replace(halved(model), mean=model.mean))
    # Statistics are bound to the weights' fingerprint, so these must be rounded first.
    recognizer = as_shipped(fp.Recognizer(complete_graph(), *fitted_parts()))
    impostors = impostors_of(recognizer, as_shipped(cohort_of(recognizer)))
    ship("recognizer", halved(replace(recognizer, impostors=impostors)))


if __name__ == "__main__":
    main()
