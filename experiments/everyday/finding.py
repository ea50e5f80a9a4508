"""Face detection on everyday photos: FDDB's news photos and CFP's tight crops.

Both sets were used to choose settings, so their figures are not blind. They have no split.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import facepose_jax as fp
from experiments import data
from experiments.benchmark import GABOR, Row, System

_MOST_FACES, _PEER_SCORE = 50, 0.8


def fddb() -> dict[Path, np.ndarray]:
    """Each photo's ellipses, as rows of major radius, minor radius, angle, centre x and y."""
    folder, photos = data.root() / "fddb", {}
    for fold in sorted(folder.glob("FDDB-folds/*-ellipseList.txt")):
        lines = iter(fold.read_text().splitlines())
        for name in lines:
            ellipses = [next(lines).split()[:5] for _ in range(int(next(lines)))]
            photos[folder / "originalPics" / f"{name}.jpg"] = np.array(ellipses, float)
    return photos


def cfp(view: str) -> list[Path]:
    """The "frontal" or "profile" photos."""
    return sorted((data.root() / "cfp").glob(f"Data/Images/*/{view}/*.jpg"))


def fits(box: np.ndarray, ellipses: np.ndarray) -> np.ndarray:
    """Which ellipses a box (x0, y0, x1, y1) agrees with, in its centre and its height."""
    distance = np.linalg.norm((box[:2] + box[2:]) / 2 - ellipses[:, 3:], axis=1)
    height = (box[3] - box[1]) / (2 * ellipses[:, 0])
    return (distance <= ellipses[:, 1]) & (height >= 0.4) & (height <= 1.8)


def matches(boxes: Sequence[np.ndarray], ellipses: np.ndarray) -> np.ndarray:
    """For each box in turn, the nearest free ellipse that it fits, or -1 for a false face."""
    matched: list[int] = []
    for box in boxes:
        free = fits(box, ellipses) & ~np.isin(np.arange(len(ellipses)), matched)
        distance = np.linalg.norm((box[:2] + box[2:]) / 2 - ellipses[:, 3:], axis=1)
        matched.append(int(np.where(free, distance, np.inf).argmin()) if free.any() else -1)
    return np.array(matched, int)


def fddb_row(system: System = GABOR) -> Row:
    photos = fddb()
    ours: dict[Path, list[np.ndarray]] = {path: [] for path in photos}
    for result in fp.examine(list(photos), recognizer=system.recognizer, max_faces=_MOST_FACES):
        if result.location is not None:
            ours[result.photo].append(np.asarray(result.location.box))

    def figures(boxes: Any) -> str:
        right = np.concatenate([x >= 0 for x in map(matches, boxes, photos.values())])
        recall = right.sum() / sum(map(len, photos.values()))
        return f"{recall:.1%} and {(~right).sum() / len(photos):.3f}"

    def theirs(peer: Any) -> str:
        found = (peer.detect(Image.open(path)) for path in photos)
        sure = (rows[rows[:, -1] >= _PEER_SCORE] for rows in found)
        return figures(np.hstack([x[:, :2], x[:, :2] + x[:, 2:4]]) for x in sure)

    what, target = "FDDB recall, and false faces a photo", system.target(">= 92%", ">= 94%")
    return Row(what, f"{target} and <= 0.05", figures(ours.values()), system.opencv(theirs))


def cfp_row(view: str, target: str, system: System = GABOR) -> Row:
    results = fp.examine(cfp(view), recognizer=system.recognizer)
    found = np.mean([result.location is not None for result in results])
    return Row(f"CFP {view} faces found", target, f"{found:.1%}")


def rows(split: str, system: System = GABOR) -> list[Row]:
    return [fddb_row(system), cfp_row("profile", ">= 98%", system), cfp_row("frontal", "", system)]
