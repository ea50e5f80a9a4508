"""Fitting 1,000 people's linear models to 25 views each, beside NumPy's normal equations."""

import jax
import numpy as np

import facepose_jax as fp
from experiments.benchmark import Row
from experiments.speed.timing import against, jitted, race

_PEOPLE, _VIEWS, _NODES, _FEATURES = 1000, 25, 47, 32
_RIDGE = np.diag(np.float32([0, 0.1, 0.1, 0.1, 0.1]))


def _numpy(phi: np.ndarray, views: fp.Face) -> np.ndarray:
    weighted = views.weights.transpose(0, 2, 1)[:, :, None] * phi.transpose(0, 2, 1)[:, None]
    solvers = np.linalg.inv(weighted @ phi[:, None] + _RIDGE) @ weighted
    return solvers @ views.features.transpose(0, 2, 1, 3)


def _numpy_unweighted(phi: np.ndarray, views: fp.Face) -> np.ndarray:
    solvers = np.linalg.solve(phi.mT @ phi + _RIDGE, phi.mT)
    return solvers @ views.features.reshape(_PEOPLE, _VIEWS, -1)


def rows(_: bool) -> list[Row]:
    rng, basis = np.random.default_rng(0), fp.implicit.LinearBasis(2)
    shapes = (_NODES, _FEATURES), (2,), (_NODES,)
    views = fp.Face(*(rng.random((_PEOPLE, _VIEWS, *shape), np.float32) for shape in shapes))
    phi = np.asarray(jax.vmap(jax.vmap(basis))(views.angles))
    jobs = (
        jitted(fp.gallery.enroll, fp.gallery.Implicit(basis), views),
        lambda: _numpy(phi, views),
        jitted(
            jax.vmap(lambda *own: fp.implicit.fit(basis, *own).coefficients),
            views.angles,
            views.features,
        ),
        lambda: _numpy_unweighted(phi, views),
    )
    np.testing.assert_allclose(jobs[0]().models.coefficients, jobs[1](), atol=2e-3)
    weighted, theirs, plain, theirs_plain = race(*jobs)
    return [
        Row(
            "Enrolling 1,000 linear models, weights for each node",
            ">= 2x",
            *against(weighted, NumPy=theirs),
        ),
        Row("Fitting them without weights", ">= 2x", *against(plain, NumPy=theirs_plain)),
    ]
