"""Rebuilds everything in facepose_jax/weights from the training people.

Usage: python -m experiments.train_defaults
"""

from dataclasses import replace

import jax
import numpy as np

import facepose_jax as fp
from experiments import data, protocols
from experiments.training.london_fit import ict_model
from experiments.training.population import describer_from, kinds_from
from experiments.training.rounds import final_graph
from experiments.training.sittings import Sitting, sittings
from facepose_jax.core.trees import stack, take
from facepose_jax.pipeline.files import WEIGHTS

HEAD_MODES = 20


def halved(tree: object) -> object:
    """Large float arrays as float16."""
    return jax.tree.map(lambda x: x.astype("f2") if x.dtype == "f4" and x.size > 4096 else x, tree)


def recognizer_from(people: dict[str, Sitting], impostors: tuple[float, float]) -> fp.Recognizer:
    graph = jax.device_put(final_graph())
    describer = describer_from(graph.shape, people)
    return fp.Recognizer(graph, describer, *kinds_from(graph.shape, describer, people), impostors)


def impostor_scores(recognizer: fp.Recognizer) -> tuple[float, float]:
    """The mean and spread of scores with the wrong person in P1's development twin."""
    enrolled, probes = protocols.p1_photos("train")
    results = fp.examine([photo.path for photo in enrolled + probes], recognizer=recognizer)
    faces = stack(result.face for result in results)
    names = data.people("pointing04", "train")
    views = take(faces, np.arange(len(enrolled)).reshape(len(names), -1))
    people = fp.gallery.enroll(recognizer.piecewise, views)
    scores = np.asarray(fp.gallery.score(people, take(faces, slice(len(enrolled), None))))
    impostors = scores[np.array([photo.person for photo in probes])[:, None] != names]
    return round(float(impostors.mean()), 3), round(float(impostors.std()), 3)


def main() -> None:
    model = ict_model()
    model = replace(model, identity=model.identity[:HEAD_MODES])
    fp.save(WEIGHTS / "head_model.safetensors", replace(halved(model), mean=model.mean))

    # Users' cameras are new to the describer, so the impostors come from one that is kept out.
    elsewhere = {name: sitting for name, sitting in sittings().items() if name != "pointing"}
    impostors = impostor_scores(recognizer_from(elsewhere, (0.0, 1.0)))
    print(f"Impostors' mean and spread: {impostors}")
    fp.save(WEIGHTS / "recognizer.safetensors", halved(recognizer_from(sittings(), impostors)))
    for path in WEIGHTS.glob("*.safetensors"):
        path.chmod(0o644)


if __name__ == "__main__":
    main()
