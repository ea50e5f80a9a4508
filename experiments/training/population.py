"""Fits the describer and the priors to the training people's photos."""

from collections.abc import Iterable

import jax
import numpy as np

from experiments.training.sessions import Sessions, describer_bank
from facepose_jax import Face
from facepose_jax.core.trees import concatenate, take
from facepose_jax.features import Describer, distil, fit_describer, fit_mirror, measure_mirror
from facepose_jax.gallery import Adapted, PersonModel, Templates
from facepose_jax.graph import FaceShape
from facepose_jax.implicit import LinearBasis, learn_prior, yaw_pieces

# How many pairs each source gives the describer, and how many people it gives the priors.
_AMOUNTS = {
    "everyday": (13000, 2400),
    "rendered london": (5000, 1200),
    "rendered procedural": (1500, 400),
    "london": (4000, 700),
    "pointing": (800, 100),
}
_POSE_GAP = 1.2
_VIEWS = 5


def _widened(faces: Face) -> Face:
    return jax.tree.map(np.float32, faces)


def _pairs(source: Sessions, count: int, rng: np.random.Generator) -> Face:
    """Pairs of one person's views from different sessions, near poses more often than far ones."""
    faces, (people, views) = source.faces, source.session.shape
    person, view = (
        rng.integers(people, size=(20 * count, 1)),
        rng.integers(views, size=(20 * count, 2)),
    )
    gap = np.linalg.norm(np.diff(faces.angles[person, view], axis=1)[:, 0], axis=1)
    usable = faces.weights.any(axis=-1)[person, view].all(axis=1)
    usable &= np.ptp(source.session[person, view], axis=1) > 0
    chance = usable * np.exp(-0.5 * (gap / _POSE_GAP) ** 2)
    chosen = rng.choice(len(gap), count, replace=False, p=chance / chance.sum())
    return _widened(take(faces, (person[chosen], view[chosen])))


def describer_from(shape: FaceShape, sessions: dict[str, Sessions]) -> Describer:
    rng, bank = np.random.default_rng(0), describer_bank()
    pairs = concatenate(_pairs(sessions[name], _AMOUNTS[name][0], rng) for name in sessions)
    sources = np.repeat(np.arange(len(sessions)), [_AMOUNTS[name][0] for name in sessions])
    mirrored = measure_mirror(shape, bank)(pairs)
    return fit_describer(
        bank, concatenate([pairs, mirrored]), np.tile(sources, 2), source_count=len(sessions)
    )


def _few_views_each(sessions: dict[str, Sessions], rng: np.random.Generator) -> Iterable[Face]:
    """People with a few views each. Real people recur, with other views."""
    for name, (faces, session) in sessions.items():
        person = np.resize(rng.permutation(len(session)), _AMOUNTS[name][1])
        # These views hold augmented copies of the same photos, and no photo may predict itself.
        photos = {"london": np.arange(session.shape[1]) // 2 % 10, "everyday": session[0]}.get(name)
        view = rng.random((len(person), session.shape[1])).argsort(axis=1)
        if photos is not None:
            view = np.array(
                [row[np.sort(np.unique(photos[row], return_index=True)[1])] for row in view]
            )
        yield _widened(take(faces, (person[:, None], view[:, :_VIEWS])))


def kinds_from(
    shape: FaceShape, describer: Describer, sessions: dict[str, Sessions]
) -> dict[str, PersonModel]:
    """The kinds of person model by name."""
    measured = concatenate(_few_views_each(sessions, np.random.default_rng(0)))
    mirror = fit_mirror(shape, describer, take(measured, np.s_[:, 0]))
    measured = concatenate([measured, measure_mirror(shape, describer.bank)(measured)])
    described = jax.vmap(jax.vmap(distil, (None, 0)), (None, 0))(describer, measured)
    linear, piecewise = (
        Adapted(learn_prior(basis, described, jax.random.key(0), mirror=mirror, steps=600))
        for basis in (LinearBasis(2), yaw_pieces(5))
    )
    return {"linear": linear, "piecewise": piecewise, "templates": Templates()}
