"""YuNet (libfacedetection.train, Apache-2.0), a second opinion for labelling training photos."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import onnxruntime
from PIL import Image

from experiments import data

_STRIDES = 8, 16, 32


class Detections(NamedTuple):
    """Faces in pixels of the photo, best first.

    Attributes:
        boxes: x0, y0, x1, y1.
        points: the right and left eye, the nose's tip, and the mouth's right and left corner.
    """

    scores: np.ndarray
    boxes: np.ndarray
    points: np.ndarray


@cache
def _network() -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(data.root() / "models" / "yunet_n_dynamic.onnx", options)


def _suppress(boxes: np.ndarray) -> list[int]:
    """Greedy non-maximum suppression of boxes that are sorted by score."""
    areas, kept = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1), []
    for index, box in enumerate(boxes):
        sides = np.minimum(box[2:], boxes[kept, 2:]) - np.maximum(box[:2], boxes[kept, :2])
        shared = np.prod(np.maximum(sides, 0), axis=1)
        if np.all(shared < 0.3 * (areas[index] + areas[kept] - shared)):
            kept.append(index)
    return kept


def _cells(photo: Image.Image, zoom: float, margin: int) -> tuple[np.ndarray, np.ndarray]:
    """Every cell's score, and its box's two corners and five points."""
    small = np.asarray(photo.convert("RGB").resize([round(zoom * side) for side in photo.size]))
    padding = [(margin, margin + -(side + 2 * margin) % 32) for side in small.shape[:2]]
    bgr = np.pad(small[..., ::-1], [*padding, (0, 0)]).astype(np.float32)
    outputs = [x[0] for x in _network().run(None, {"input": bgr.transpose(2, 0, 1)[None]})]
    scores, points = [], []
    for level, stride in enumerate(_STRIDES):
        face, anything, box, marks = outputs[level :: len(_STRIDES)]
        cells = np.stack(np.divmod(np.arange(len(face)), bgr.shape[1] // stride)[::-1], axis=1)
        half = np.exp(box[:, 2:]) / 2
        offsets = np.hstack([box[:, :2] - half, box[:, :2] + half, marks]).reshape(-1, 7, 2)
        points.append(((cells[:, None] + offsets) * stride - margin) / zoom)
        scores.append(np.sqrt(np.clip(face * anything, 0, 1))[:, 0])
    return np.concatenate(scores), np.concatenate(points)


def detect(
    photo: Image.Image, *, zooms: Sequence[float], margin: int = 0, least: float = 0.3
) -> Detections:
    """The faces that score at least `least` in the photo, resized by each zoom inside a margin."""
    each = [_cells(photo, zoom, margin) for zoom in zooms]
    scores, points = map(np.concatenate, zip(*each, strict=True))
    best = np.argsort(-scores)[: np.sum(scores >= least)]
    best = best[_suppress(points[best, :2].reshape(-1, 4))]
    return Detections(scores[best], points[best, :2].reshape(-1, 4), points[best, 2:])
