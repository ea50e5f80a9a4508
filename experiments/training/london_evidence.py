"""What a London person's ten photos say about the head: points, outlines and skin patterns."""

from typing import NamedTuple

import numpy as np
from jax import Array
from scipy import ndimage

from experiments import data
from experiments.training.mattes import foreground_matte, signed_distance
from facepose_jax.core.placement import Placement
from facepose_jax.core.sampling import to_gray

YAWS = np.tile(data.LONDON_YAWS, 2)
# Node: (MediaPipe's point, its weight, the published point or None).
ANCHORS = {
    "right_eye_outer": (33, 1, 18),
    "right_eye_inner": (133, 1, 22),
    "left_eye_inner": (362, 1, 23),
    "left_eye_outer": (263, 1, 27),
    "mouth_right": (61, 1, 87),
    "mouth_left": (291, 1, 93),
    "upper_lip": (0, 0.6, 90),
    "lower_lip": (17, 0.6, 106),
    "nose_tip": (4, 0.3, None),
    "nose_base": (2, 0.3, 55),
    "nose_root": (168, 0.1, None),
    "right_nose_wing": (129, 0.2, 63),
    "left_nose_wing": (358, 0.2, 68),
    "right_brow": (105, 0.1, None),
    "left_brow": (334, 0.1, None),
    "chin": (175, 0.1, None),
}
JAW_OUTLINE = [125, 126, 127, 128, 129, 130, 131, 132, 133, 110, 113]


class Evidence(NamedTuple):
    anchors: Array
    anchor_weights: Array
    jaw: Array
    outline: Array
    patterns: Array


def _pattern(gray: np.ndarray, matte: np.ndarray, sigma: float) -> np.ndarray:
    """Local contrast at one scale, which the light changes little, ignoring the background."""

    def mean(image: np.ndarray, sigma: float) -> np.ndarray:
        inner = ndimage.gaussian_filter(image * matte, sigma)
        return inner / (ndimage.gaussian_filter(matte, sigma) + 1e-3)

    log = np.log(gray + 0.05)
    return np.tanh(6 * (mean(log, sigma) - mean(log, 3 * sigma)))


def gather_evidence(person: str, mesh: np.ndarray) -> tuple[Evidence, Placement]:
    """The evidence from a person's photos and MediaPipe meshes, and where to start the fit."""
    photos = [data.read_rgb(path) for path in data.london(person)]
    mattes = [foreground_matte(photo)[0] for photo in photos]
    published = data.london_landmarks(person) - 0.5
    anchors = mesh[:, [point for point, _, _ in ANCHORS.values()], :2]
    weights = np.array([[weight for _, weight, _ in ANCHORS.values()]] * 10, np.float32)
    weights *= np.where(YAWS == 0, 1, 0.35)[:, None] * (np.abs(YAWS) < 90)[:, None]
    for index, (name, (_, _, point)) in enumerate(ANCHORS.items()):
        # MediaPipe is less sure of the side that is turned away.
        if side := ("left" in name) - ("right" in name):
            weights[np.sign(YAWS) == side, index] *= 0.3
        if point is not None:
            anchors[2, index], weights[2, index] = published[point], 3 * weights[2, index]
    weights *= ~np.isnan(anchors[..., 0])

    size = np.linalg.norm(published[18] - published[27]) / 0.607
    noses = anchors[:, list(ANCHORS).index("nose_tip")].copy()
    for view in np.flatnonzero(weights.sum(axis=1) == 0):
        # The nose is where the outline stands out most from the rows above and below.
        side = np.sign(YAWS[view])
        reach = np.where(mattes[view] > 0.5, side * np.arange(photos[0].shape[1]), -1e3).max(axis=1)
        rows = int(noses[2, 1]) + np.arange(-60, 60)
        row = rows[np.argmax(1.6 * reach[rows] - 0.3 * reach[rows - 30] - 0.5 * reach[rows + 25])]
        noses[view] = side * reach[row], row
    centres = noses - size * np.column_stack([0.49 * np.sin(np.radians(YAWS)), np.full(10, 0.04)])
    poses = np.radians(np.column_stack([0.95 * YAWS, np.zeros((10, 2))]))
    grays = [np.asarray(to_gray(photo)) for photo in photos]
    patterns = [[_pattern(g, m, s) for g, m in zip(grays, mattes, strict=True)] for s in (5, 2)]
    outline = np.stack([signed_distance(matte) for matte in mattes])
    evidence = Evidence(
        np.nan_to_num(anchors), weights, published[JAW_OUTLINE], outline, np.array(patterns)
    )
    return evidence, Placement(poses, centres, np.full(10, size))
