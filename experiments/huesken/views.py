"""Fig. 5b: accuracy against the number of views that a model is fitted to."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

import facepose_jax as fp
from experiments.findings import Findings, panels, table
from experiments.huesken import systems
from experiments.huesken.faces import faces
from experiments.huesken.sweeps import ENROLLED
from facepose_jax import metrics
from facepose_jax.core.maths import unit
from facepose_jax.core.trees import concatenate, take
from facepose_jax.gallery import Adapted, PersonModel

COUNTS = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 100)
_DRAWS = 3


def _model(kind: PersonModel, views: fp.Face) -> fp.implicit.ImplicitModel:
    if isinstance(kind, Adapted):
        return fp.implicit.adapt(kind.prior, views)
    return fp.implicit.fit(
        kind.basis, views.angles, views.features, weights=views.weights, ridge=kind.ridge
    )


@jax.jit
def similarity(kind: PersonModel, views: fp.Face, others: fp.Face) -> jax.Array:
    """The paper's accuracy: the mean cosine between each node's features and their prediction."""

    def person(both: tuple[fp.Face, fp.Face]) -> jax.Array:
        own, rest = both
        cosines = jnp.sum(unit(jax.vmap(_model(kind, own))(rest.angles)) * unit(rest.features), -1)
        return jnp.average(cosines, weights=rest.weights)

    return jax.lax.map(person, (views, others)).mean()


def _sitting_prior(split: str, features: str) -> Adapted:
    """A prior from training heads' sweeps. The shipped one expects other light in every view."""
    population = take(
        faces("train", "paper", features), slice(None) if split == "test" else np.s_[1::2]
    )
    handfuls = concatenate(take(_shuffled(population, draw), np.s_[:, :40]) for draw in range(20))
    basis = fp.implicit.yaw_pieces(9, reach=np.radians(45))
    return Adapted(fp.implicit.learn_prior(basis, handfuls, jax.random.key(0), modes=16))


def _first(count: int, views: fp.Face) -> fp.Face:
    """The first `count` views, padded so that every count shares one compiled shape."""
    views = take(views, np.s_[:, : max(COUNTS)])
    return fp.Face(
        views.features, views.angles, views.weights * (np.arange(max(COUNTS)) < count)[:, None]
    )


def _shuffled(described: fp.Face, draw: int) -> fp.Face:
    order = np.random.default_rng(draw).random(described.angles.shape[:2]).argsort(axis=1)
    return take(described, (np.arange(len(order))[:, None], order))


def _similarities(described: fp.Face, kind: PersonModel, draw: int) -> list[float]:
    described = _shuffled(described, draw)
    others = take(described, np.s_[:, max(COUNTS) :])
    return [float(similarity(kind, _first(count, described), others)) for count in COUNTS]


def _errors(described: fp.Face, kind: PersonModel, draw: int) -> list[float]:
    views = _shuffled(take(described, np.s_[:, ENROLLED]), draw)
    trials = (systems.probe_sweep(kind, _first(count, views), described) for count in COUNTS)
    return [100 * metrics.rank_error(*both).value for both in trials]


def _needed(curve: np.ndarray, goal: float) -> object:
    return next(
        (count for count, value in zip(COUNTS, curve, strict=True) if value >= goal), "more"
    )


def run(split: str) -> Findings:
    studies = {
        "Similarity, the paper's run and jets": (_similarities, "paper", "jets", 1),
        "Similarity, the paper's run, shipped features": (_similarities, "paper", "shipped", 1),
        "Rank-1 error in %, the harder run, shipped features": (_errors, "harder", "shipped", -1),
    }
    (figure, axes), tables = panels(list(studies), "Views", ""), []
    for (title, (measure, name, features, sign)), one in zip(studies.items(), axes, strict=True):
        kinds = {"linear": systems.linear(), "piecewise": systems.piecewise(name)}
        if measure is _similarities:
            kinds["piecewise, prior of one sitting"] = _sitting_prior(split, features)
        if features == "shipped":
            recognizer = fp.default_recognizer()
            kinds |= {
                "linear, shipped prior": recognizer.kind("linear"),
                "piecewise, shipped prior": recognizer.kind("piecewise"),
            }
        described = take(
            faces(split, name, features), slice(None) if split == "test" else np.s_[::2]
        )
        curves = {
            label: np.mean(list(map(partial(measure, described, kind), range(_DRAWS))), axis=0)
            for label, kind in kinds.items()
        }
        rows = [
            [
                label,
                *(f"{x:.3f}" for x in curve),
                _needed(sign * curve, sign * curves["linear"][-1]),
            ]
            for label, curve in curves.items()
        ]
        tables.append(
            table(title, ["Model", *map(str, COUNTS), "Views to match linear at 100"], rows)
        )
        for label, curve in curves.items():
            one.semilogx(COUNTS, curve, marker=".", label=label)
        one.legend(frameon=False, fontsize="small")
    return Findings(tables, figure)
