"""Rebuilds the shipped head model and recognizer from the training people.

Usage: python -m experiments.train_defaults
"""

from dataclasses import replace

import jax

import facepose_jax as fp
from experiments import data
from experiments.training.london_fit import ict_model
from experiments.training.photos import graph_shape
from experiments.training.population import describer_from, kinds_from
from experiments.training.rounds import final_graph
from experiments.training.sessions import sessions
from experiments.training.thresholds import impostors_of
from facepose_jax.features import Describer
from facepose_jax.gallery import PersonModel
from facepose_jax.recognition.defaults import WEIGHTS

HEAD_MODES = 20


def halved(tree: object) -> object:
    """Large float arrays as float16."""
    return jax.tree.map(lambda x: x.astype("f2") if x.dtype == "f4" and x.size > 4096 else x, tree)


def ship(name: str, value: object) -> None:
    fp.save(path := WEIGHTS / f"{name}.safetensors", value)
    path.chmod(0o644)


@data.cached
def fitted_parts() -> tuple[Describer, dict[str, PersonModel]]:
    describer = describer_from(graph_shape(), sessions())
    return describer, kinds_from(graph_shape(), describer, sessions())


def main() -> None:
    model = ict_model()
    model = replace(model, identity=model.identity[:HEAD_MODES])
    ship("head_model", replace(halved(model), mean=model.mean))
    recognizer = jax.device_put(fp.Recognizer(final_graph(), *fitted_parts(), {}))
    ship("recognizer", halved(replace(recognizer, impostors=impostors_of(recognizer))))


if __name__ == "__main__":
    main()
