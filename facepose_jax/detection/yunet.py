"""YuNet's outputs as scores, boxes and five landmarks."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt8
from PIL import Image

from facepose_jax.core.sampling import pixel_grid
from facepose_jax.core.trees import on_host, take
from facepose_jax.detection.canvases import thumbnail
from facepose_jax.graph.scan import SMALLEST_FACE
from facepose_jax.networks import Network
from facepose_jax.runtime.compiled import kept_jit

_STRIDES = 8, 16, 32
# The width at which YuNet is shown the narrowest face that is asked for.
_NARROWEST = 20
_LEAST_SCORE, _MOST_OVERLAP, _MOST_CELLS = 0.5, 0.3, 1024


class Proposals(NamedTuple):
    """Faces as YuNet sees them, best first.

    Attributes:
        scores: from 0 to 1.
        boxes: the top left and bottom right corners.
        points: the right and left eye, the nose's tip, and the mouth's right and left corner.
    """

    scores: Float[np.ndarray, " faces"]
    boxes: Float[np.ndarray, "faces 2 2"]
    points: Float[np.ndarray, "faces 5 2"]


@kept_jit
def _best_cells(network: Network, rgb: UInt8[Array, "height width 3"]) -> tuple[Array, Array]:
    """The best cells' scores, and each one's two corners and five points."""
    outputs = network(rgb[None, :, :, ::-1].transpose(0, 3, 1, 2))
    scores, points = [], []
    for stride in _STRIDES:
        face, anything, box, marks = (
            outputs[f"{name}_{stride}"][0] for name in ("cls", "obj", "bbox", "kps")
        )
        cells = pixel_grid(rgb.shape[0] // stride, rgb.shape[1] // stride).reshape(-1, 1, 2)
        half = jnp.exp(box[:, 2:]) / 2
        offsets = jnp.hstack([box[:, :2] - half, box[:, :2] + half, marks]).reshape(-1, 7, 2)
        points.append(stride * (cells + offsets))
        scores.append(jnp.sqrt(jnp.clip(face * anything, 0, 1))[:, 0])
    best, chosen = jax.lax.top_k(jnp.concatenate(scores), _MOST_CELLS)
    return best, jnp.concatenate(points)[chosen]


def _unsuppressed(boxes: Float[np.ndarray, "faces 2 2"]) -> list[int]:
    """Greedy non-maximum suppression of boxes that are sorted by score."""
    areas, kept = np.prod(boxes[:, 1] - boxes[:, 0], axis=1), list[int]()
    for index, (low, high) in enumerate(boxes):
        sides = np.minimum(high, boxes[kept, 1]) - np.maximum(low, boxes[kept, 0])
        shared = np.prod(sides.clip(0), axis=1)
        if np.all(shared < _MOST_OVERLAP * (areas[index] + areas[kept] - shared)):
            kept.append(index)
    return kept


def propose(network: Network, photo: Image.Image, smallest_face: float) -> Proposals:
    """The faces in an RGB photo from about this width up, in the photo's pixels."""
    small = thumbnail(photo, smallest_face * SMALLEST_FACE / _NARROWEST)
    # A black margin all round lets it find a face that fills the photo.
    width, height = small.extent.astype(int)
    left, top = (np.array(small.pixels.shape[1::-1]) - (width, height)) // 2
    framed = np.zeros_like(small.pixels)
    framed[top : top + height, left : left + width] = small.pixels[:height, :width]
    scores, points = on_host(_best_cells(network, framed))
    points = ((points - (left, top)) * small.step).astype(np.float32)
    wide = np.max(points[:, 1] - points[:, 0], axis=1) >= 0.8 * smallest_face
    found = take(Proposals(scores, points[:, :2], points[:, 2:]), wide & (scores >= _LEAST_SCORE))
    return take(found, np.array(_unsuppressed(found.boxes), int))
