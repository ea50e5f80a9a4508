"""Model-labelled portraits from the training people's photos."""

import jax
import numpy as np
from jax import Array
from tqdm import tqdm

from experiments import data
from experiments.training.london_fit import ict_model, london_fits, project
from experiments.training.mattes import foreground_matte
from facepose_jax.core.placement import Placement
from facepose_jax.core.random import RandomStream
from facepose_jax.core.sampling import to_gray
from facepose_jax.core.trees import stack
from facepose_jax.graph import FaceGraph, FaceShape, Location, locate, refine
from facepose_jax.graph.training.portraits import Portrait, portrait
from facepose_jax.synthetic.graph_shape import face_shape


@data.cached
def graph_shape() -> FaceShape:
    return jax.jit(face_shape)(ict_model(), jax.random.key(0))


def cut_out(shape: FaceShape, photo: np.ndarray, landmarks: np.ndarray, pose: np.ndarray) -> list:
    """Two portraits of an RGB photo with a plain background: as it is, and with a matte."""
    matte, background = foreground_matte(photo)
    # Take the background out of half-covered pixels, or the person keeps a bright halo.
    person = np.clip(
        to_gray(background) + to_gray(photo - background) / np.maximum(matte, 0.3), 0, 1
    )
    layers = [(to_gray(photo), np.ones_like(matte)), (person, matte)]
    return [jax.jit(portrait)(shape, i, landmarks, pose=pose, matte=m) for i, m in layers]


@data.cached
def london_portraits() -> Portrait:
    model, shape, portraits = ict_model(), graph_shape(), []
    for person, fit in tqdm(london_fits("train").items(), "London portraits"):
        landmarks = project(fit.vertices(model)[:, model.nodes], fit.placement)[..., :2]
        for path, points, pose in zip(
            data.london(person), landmarks, fit.placement.pose, strict=True
        ):
            portraits += cut_out(shape, data.read_rgb(path), points, pose)
    return stack(portraits)


@jax.jit
def _consensus(graph: FaceGraph, image: Array) -> tuple[Array, Array, Array]:
    """Landmarks and pose averaged over disturbed starts, and their scatter in face widths."""
    rough = locate(graph, image).placement

    def again(key: Array) -> Location:
        stream = RandomStream(key)
        centre = rough.centre + rough.size * stream.normal(0.06, 2)
        return refine(
            graph, image, Placement(rough.pose + stream.normal(0.15, 3), centre, rough.size)
        )

    tries = jax.vmap(again)(jax.random.split(jax.random.key(0), 8))
    scatter = tries.landmarks.std(axis=0).mean() / rough.size
    return tries.landmarks.mean(axis=0), tries.pose.mean(axis=0), scatter


def pointing_portraits(graph: FaceGraph) -> tuple[Portrait, list[data.PointingPhoto]]:
    """The Pointing'04 training people as `graph` labels them, where it agrees with itself.

    Also returns the photo of each portrait.
    """
    graph, portraits, sources = jax.device_put(graph), [], []
    for photo in tqdm(data.pointing("train", most_tilt=60), "Pointing portraits"):
        rgb = data.read_rgb(photo.path)
        landmarks, pose, scatter = _consensus(graph, to_gray(rgb))
        if scatter < 0.01 and abs(np.degrees(pose[0]) - 0.8 * photo.yaw) < 30:
            portraits += cut_out(graph.shape, rgb, landmarks, pose)
            sources += [photo] * 2
    return stack(portraits), sources
