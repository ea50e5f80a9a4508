"""Rebuilds everything in facepose_jax/weights from the training people.

Usage: python -m experiments.train_defaults
"""

from dataclasses import replace
from operator import itemgetter

import jax
import numpy as np

import facepose_jax as fp
from experiments import data, protocols
from experiments.training.london_fit import ict_model
from experiments.training.rounds import final_graph
from experiments.training.sittings import measured_pairs
from facepose_jax.core.trees import concatenate, stack
from facepose_jax.features import Describer, fit_describer
from facepose_jax.gallery import Implicit
from facepose_jax.pipeline.files import WEIGHTS

HEAD_MODES = 20
RIDGE = 0.5


def halved(tree: object) -> object:
    """Large float arrays as float16."""
    return jax.tree.map(lambda x: x.astype("f2") if x.dtype == "f4" and x.size > 4096 else x, tree)


def describer_from(bank: fp.gabor.GaborBank, measured: list[fp.Face]) -> Describer:
    sources = np.concatenate([np.full(len(pairs.angles), i) for i, pairs in enumerate(measured)])
    return fit_describer(bank, concatenate(measured), sources)


def impostor_scores(recognizer: fp.Recognizer) -> tuple[float, float]:
    """The mean and spread of scores with the wrong person in P1's development twin."""
    enrolled, probes = protocols.p1_photos("train")
    results = fp.examine([photo.path for photo in enrolled + probes], recognizer=recognizer)
    faces = stack(result.face for result in results)
    names = np.array(data.people("pointing04", "train"))
    views = jax.tree.map(itemgetter(np.arange(len(enrolled)).reshape(len(names), -1)), faces)
    asked = jax.tree.map(lambda x: x[len(enrolled) :], faces)
    scores = np.asarray(fp.gallery.score(fp.gallery.enroll(recognizer.piecewise, views), asked))
    genuine = np.array([photo.person for photo in probes])[:, None] == names
    print(f"Unseen camera: rank-1 error {protocols.rank1_error(scores, genuine):.1%},", end=" ")
    print(f"FRR at FAR 1% {protocols.frr_at_far(scores, genuine, 0.01):.1%}")
    return round(float(scores[~genuine].mean()), 3), round(float(scores[~genuine].std()), 3)


def main(graph: fp.FaceGraph) -> None:
    model = ict_model()
    model = replace(model, identity=model.identity[:HEAD_MODES])
    fp.save(WEIGHTS / "head_model.safetensors", replace(halved(model), mean=model.mean))

    graph, bank = jax.device_put(graph), fp.gabor.gabor_bank(sigma=0.8 * np.pi)
    measured = measured_pairs(graph, bank)
    kinds = Implicit(fp.LinearBasis(2), RIDGE), Implicit(fp.implicit.yaw_pieces(5), RIDGE)
    # Users' cameras are new to the describer, so the impostors come from one that is kept out.
    elsewhere = describer_from(
        bank, [pairs for name, pairs in measured.items() if name != "pointing"]
    )
    impostors = impostor_scores(fp.Recognizer(graph, elsewhere, *kinds, (0.0, 1.0)))
    print(f"Impostors' mean and spread: {impostors}")
    recognizer = fp.Recognizer(
        graph, describer_from(bank, list(measured.values())), *kinds, impostors
    )
    fp.save(WEIGHTS / "recognizer.safetensors", halved(recognizer))
    for path in WEIGHTS.glob("*.safetensors"):
        path.chmod(0o644)


if __name__ == "__main__":
    main(final_graph())
