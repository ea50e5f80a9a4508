"""Rebuilds the shipped head model and recognizer from the training people.

Usage: python -m experiments.train_defaults
"""

from dataclasses import replace

import jax
import numpy as np

import facepose_jax as fp
from experiments import data, protocols
from experiments.training.london_fit import ict_model
from experiments.training.photos import graph_shape
from experiments.training.population import describer_from, kinds_from
from experiments.training.rounds import final_graph
from experiments.training.sittings import sittings
from facepose_jax.core.trees import take
from facepose_jax.features import Describer
from facepose_jax.gallery import Kind
from facepose_jax.pipeline.files import WEIGHTS
from facepose_jax.pipeline.impostors import Impostors, coverage, fit_impostors

HEAD_MODES = 20


def halved(tree: object) -> object:
    """Large float arrays as float16."""
    return jax.tree.map(lambda x: x.astype("f2") if x.dtype == "f4" and x.size > 4096 else x, tree)


def ship(name: str, value: object) -> None:
    fp.save(path := WEIGHTS / f"{name}.safetensors", value)
    path.chmod(0o644)


@data.cached
def fitted_parts(without: str) -> tuple[Describer, dict[str, Kind]]:
    """The describer and the kinds of model, from every source but one."""
    people, shape = {name: s for name, s in sittings().items() if name != without}, graph_shape()
    describer = describer_from(shape, people)
    return describer, kinds_from(shape, describer, people)


def impostors_of(
    kind: Kind, galleries: list[fp.Face], probes: fp.Face, truth: np.ndarray
) -> Impostors:
    wrong = truth[:, None] != np.arange(len(galleries[0].angles))
    scores = [protocols.match(kind, views, probes)[wrong] for views in galleries]
    covered = [coverage(views.angles[None], probes.angles[:, None])[wrong] for views in galleries]
    return fit_impostors(np.concatenate(scores), np.concatenate(covered))


def strictest(fits: list[Impostors]) -> Impostors:
    print(*fits)
    near, far = (max(fits, key=lambda fit, end=end: fit.threshold(50, end)) for end in (1, 0))
    return Impostors(near.near, far.far)


def impostors() -> Impostors:
    """The stricter, at either end, of the development twins of P1 and of P4.

    Users' cameras are new to the describer, so Pointing'04's is kept out of this one.
    """
    unset = Impostors((0, 1), (0, 1))
    recognizer = jax.device_put(fp.Recognizer(final_graph(), *fitted_parts("pointing"), unset))
    kind = recognizer.kind("piecewise")
    paths = [path for person in data.people("london", "train") for path in data.london(person)]
    london = protocols.faces_in(paths, lambda result: result.face, recognizer=recognizer)
    index = np.arange(len(paths)).reshape(-1, 10)
    smiling, frontal = index[:, 5:].ravel(), take(london, index[:, 2:3])
    fits = [
        impostors_of(kind, *protocols.p1_faces("train", recognizer=recognizer)),
        impostors_of(kind, [frontal], take(london, smiling), smiling // 10),
    ]
    return strictest(fits)


def main() -> None:
    model = ict_model()
    model = replace(model, identity=model.identity[:HEAD_MODES])
    ship("head_model", replace(halved(model), mean=model.mean))
    ship("recognizer", halved(fp.Recognizer(final_graph(), *fitted_parts("nothing"), impostors())))


if __name__ == "__main__":
    main()
