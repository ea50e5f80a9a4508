"""Model-labelled portraits from everyday photos, where the graph and YuNet agree."""

from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from PIL import Image
from tqdm import tqdm

from experiments import data
from experiments.training import yunet
from experiments.training.backgrounds import PIXELS
from experiments.training.open_scenes import scene_faces
from facepose_jax.core.maths import smoothstep
from facepose_jax.core.placement import Placement
from facepose_jax.core.random import RandomStream
from facepose_jax.core.sampling import pixel_grid
from facepose_jax.core.trees import stack, take
from facepose_jax.graph import FaceGraph, FaceShape, Portrait, locate_in_box, portrait, refine
from facepose_jax.graph.fitting import place

# YuNet's five points.
_FIVE = "right_eye", "left_eye", "nose_tip", "mouth_right", "mouth_left"
# Each face is labelled in a window of this many pixels, in which its box is `_BOX` high.
_WINDOW, _BOX = 288, 100
# The least score from YuNet. Scenes need more, since it takes some dogs for people.
_SURE, _SURE_IN_SCENE = 0.6, 0.82
# In face widths: the mean distance between two models' points, and the graph's own scatter.
_AGREEMENT, _SCATTER = 0.09, 0.015


class Window(NamedTuple):
    """The surroundings of a face that YuNet found.

    Attributes:
        known: 1 where the window is within the photo and shows no other face.
    """

    image: np.ndarray
    known: np.ndarray
    box: np.ndarray
    points: np.ndarray


def open_face_paths() -> list[Path]:
    return sorted((data.root() / "open_faces").glob("*/*.jpg"))


@data.cached
def open_face_detections() -> list[yunet.Detections]:
    photos = map(Image.open, tqdm(open_face_paths(), "YuNet", mininterval=20))
    return [yunet.detect(photo, zooms=[160 / max(photo.size)], margin=32) for photo in photos]


def _window(path: Path, faces: yunet.Detections, index: int) -> Window:
    photo, box = Image.open(path).convert("L"), faces.boxes[index]
    zoom = _BOX / (box[3] - box[1])
    pixels = np.asarray(photo.resize([round(zoom * side) for side in photo.size]))
    known = np.ones_like(pixels)
    for other in np.delete(faces.boxes, index, axis=0)[np.delete(faces.scores, index) > 0.5]:
        x0, y0, x1, y1 = np.maximum(zoom * other, 0).astype(int)
        known[y0:y1, x0:x1] = 0
    x0, y0, x1, y1 = np.maximum(zoom * box, 0).astype(int)
    known[y0:y1, x0:x1] = 1
    corner = np.round(zoom * (box[:2] + box[2:]) / 2 - _WINDOW / 2).astype(int)
    x, y = corner[:, None] + np.arange(_WINDOW)
    within = np.ix_(y.clip(0, pixels.shape[0] - 1), x.clip(0, pixels.shape[1] - 1))
    inside = (within[0] == y[:, None]) & (within[1] == x[None])
    box, points = (zoom * p - corner - 0.5 for p in (box.reshape(2, 2), faces.points[index]))
    labels = (np.float32(value) for value in (box.ravel(), points))
    return Window(pixels[within], known[within] * inside, *labels)


def windows() -> Window:
    """The main face of each of `open_faces`, and the faces in `open_scenes`."""
    photos = zip(open_face_paths(), open_face_detections(), strict=True)
    found = [_window(path, faces, 0) for path, faces in photos if np.any(faces.scores > _SURE)]
    for path, faces in scene_faces().items():
        clear = (faces.scores > _SURE_IN_SCENE) & (faces.boxes[:, 3] - faces.boxes[:, 1] > 16)
        found += [_window(path, faces, i) for i in np.flatnonzero(clear)]
    return stack(found)


def _disagreement(shape: FaceShape, landmarks: Array, size: Array, points: Array) -> Array:
    five = np.array([shape.names.index(name) for name in _FIVE])
    return jnp.linalg.norm(landmarks[five] - points, axis=1).mean() / size


@jax.jit
def _graph_label(graph: FaceGraph, window: Window) -> tuple[Array, Array, Array, Array]:
    """Landmarks, pose, their scatter over disturbed starts, and their disagreement with YuNet.

    The graph starts from its own search of YuNet's box or from YuNet's points, whichever ends
    nearer to those points.
    """
    image, shape = window.image / 255, graph.shape
    five = np.array([shape.names.index(name) for name in _FIVE])
    given = place(shape, jnp.full((len(shape.names), 2), jnp.nan).at[five].set(window.points))
    both = stack([locate_in_box(graph, image, window.box), refine(graph, image, given)])
    misses = jax.vmap(_disagreement, (None, 0, None, None))(
        shape, both.landmarks, 1.0, window.points
    )
    rough = take(both.placement, jnp.argmin(misses))

    def again(key: Array) -> tuple[Array, Array]:
        stream = RandomStream(key)
        centre = rough.centre + rough.size * stream.normal(0.05, 2)
        found = refine(
            graph, image, Placement(rough.pose + stream.normal(0.12, 3), centre, rough.size)
        )
        return found.landmarks, found.pose

    tries, poses = jax.vmap(again)(jax.random.split(jax.random.key(0), 4))
    landmarks, scatter = tries.mean(axis=0), tries.std(axis=0).mean() / rough.size
    miss = _disagreement(shape, landmarks, rough.size, window.points)
    return landmarks, poses.mean(axis=0), scatter, miss


@jax.jit
def _cut(shape: FaceShape, window: Window, landmarks: Array, pose: Array) -> Portrait:
    """Two portraits: with all of the photo, and with just the head and what lies below it."""
    placement = place(shape, landmarks)
    head = placement.project(jnp.array([[0, 0.1, -0.15]]))
    x, y = jnp.moveaxis((pixel_grid(_WINDOW, _WINDOW) - head[None]) / placement.size, -1, 0)
    outline = jnp.minimum(jnp.hypot(x / 0.85, y / 1.1), 1.9 + 0.45 * jnp.abs(x) - y)
    mattes = window.known * 1.0, window.known * smoothstep(outline, 1.1, 0.9)
    return stack(portrait(shape, window.image / 255, landmarks, pose=pose, matte=m) for m in mattes)


def open_portraits(graph: FaceGraph) -> Portrait:
    """Two portraits of each face on which YuNet agrees with the graph.

    The labels are the graph's own, so that training on them does not move its landmarks.
    """
    graph, faces = jax.device_put(graph), windows()
    each = [take(faces, index) for index in range(len(faces.box))]
    labels = stack(_graph_label(graph, face) for face in tqdm(each, "Labelling", mininterval=20))
    landmarks, poses, scatter, miss = labels
    # YuNet's points are rough in profile, so a graph that is very steady may differ more.
    agreed = (scatter < _SCATTER) & (miss < _AGREEMENT * (1 + (scatter < _SCATTER / 2)))
    kept = np.flatnonzero(agreed)
    pairs = stack(_cut(graph.shape, each[i], landmarks[i], poses[i]) for i in kept)
    return jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), pairs)


def _beside_face(
    photo: Image.Image, box: np.ndarray, rng: np.random.Generator
) -> np.ndarray | None:
    """A square to the left or right of the face or below it, if one fits."""
    (x0, _, x1, y1), (width, height) = box.tolist(), photo.size
    edge = (x1 - x0) / 14
    strips = (
        (0, 0, x0 + edge, height),
        (x1 - edge, 0, width, height),
        (0, y1 - edge, width, height),
    )
    low, high = np.clip(np.reshape(strips[rng.integers(3)], (2, 2)), 0, photo.size)
    side = np.floor(min(high - low) * rng.uniform(0.75, 1))
    if side < 44:
        return None
    x, y = rng.uniform(low, high - side).tolist()
    return np.asarray(photo.resize((PIXELS // 2,) * 2, box=(x, y, x + side, y + side)))


@data.cached
def body_part_backgrounds() -> np.ndarray:
    """Mosaics of four squares from beside the faces: ears, hair, collars, hands and clothes."""
    rng, squares = np.random.default_rng(0), []
    for path, faces in zip(open_face_paths(), open_face_detections(), strict=True):
        if np.sum(faces.scores > 0.5) == 1:
            photo = Image.open(path).convert("L")
            squares += [_beside_face(photo, faces.boxes[0], rng) for _ in range(4)]
    squares = rng.permutation([square for square in squares if square is not None])
    fours = squares[: len(squares) // 4 * 4].reshape(-1, 2, 2, *squares.shape[1:])
    return fours.swapaxes(2, 3).reshape(-1, PIXELS, PIXELS)
