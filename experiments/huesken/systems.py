"""The paper's kinds of gallery, and scoring the sweeps with them."""

import jax
import numpy as np

import facepose_jax as fp
from experiments import protocols
from experiments.huesken.sweeps import ENROLLED, REACH
from facepose_jax.core.trees import take
from facepose_jax.gallery import Implicit, PersonModel

# Next to nothing, as in the paper: its tilts span only 8°.
_RIDGE = 1e-3


def linear() -> Implicit:
    return Implicit(fp.implicit.LinearBasis(2), _RIDGE)


def piecewise(run: str) -> Implicit:
    return Implicit(fp.implicit.yaw_pieces(5, reach=np.radians(REACH[run])), 0.1)


def probe_sweep(kind: PersonModel, views: fp.Face, faces: fp.Face) -> tuple[np.ndarray, np.ndarray]:
    """Enrol `views`, and give the scores and the truth of the probe poses among `faces`."""
    probes = take(faces, np.s_[:, ~ENROLLED])
    people, each = probes.angles.shape[:2]
    probes = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), probes)
    return protocols.match(kind, views, probes), np.repeat(np.arange(people), each)
