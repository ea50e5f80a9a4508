"""Model-labelled portraits from the training people's photos."""

import jax
import numpy as np
from tqdm import tqdm

from experiments import data
from experiments.training.london_fit import ict_model, london_fits, project, read_rgb
from experiments.training.mattes import studio_matte
from facepose_jax.core.sampling import to_gray
from facepose_jax.graph.shape import FaceShape
from facepose_jax.graph.training.portraits import Portrait, portrait
from facepose_jax.synthetic.face_shape import face_shape


@data.cached
def graph_shape() -> FaceShape:
    return jax.jit(face_shape)(ict_model(), jax.random.key(0))


def stack(items: list) -> Portrait:
    return jax.tree.map(lambda *x: np.stack(x), *items)


def cut_out(shape: FaceShape, photo: np.ndarray, landmarks: np.ndarray, pose: np.ndarray) -> list:
    """Two portraits of an RGB studio photo: with its own wall, and ready for another."""
    matte, wall = studio_matte(photo)
    # Take the wall out of half-covered pixels, or the person keeps a bright halo.
    person = np.clip(to_gray(wall) + to_gray(photo - wall) / np.maximum(matte, 0.3), 0, 1)
    layers = [(to_gray(photo), np.ones_like(matte)), (person, matte)]
    return [jax.jit(portrait)(shape, i, landmarks, pose=pose, matte=m) for i, m in layers]


@data.cached
def london_portraits() -> Portrait:
    model, shape, portraits = ict_model(), graph_shape(), []
    for person, fit in tqdm(london_fits("train").items(), "London portraits"):
        landmarks = project(fit.vertices(model)[:, model.nodes], fit.placement)[..., :2]
        for path, points, pose in zip(data.london(person), landmarks, fit.placement.pose, strict=True):
            portraits += cut_out(shape, read_rgb(path), points, pose)
    return stack(portraits)
