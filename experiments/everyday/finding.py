"""Face detection on everyday photos: FDDB's news photos and CFP's tight crops.

Both sets were used to choose settings, so their figures are not blind. They have no split.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

import facepose_jax as fp
from experiments import data
from experiments.benchmark import Row

_MOST_FACES = 50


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


def fddb_row() -> Row:
    photos = fddb()
    boxes: dict[Path, list[np.ndarray]] = {path: [] for path in photos}
    for result in fp.examine(list(photos), max_faces=_MOST_FACES):
        if result.location is not None:
            boxes[result.photo].append(np.asarray(result.location.box))
    right = np.concatenate([matches(boxes[path], photos[path]) >= 0 for path in photos])
    recall, false = right.sum() / sum(map(len, photos.values())), (~right).sum() / len(photos)
    what = "FDDB recall, and false faces a photo"
    return Row(what, ">= 92% and <= 0.05", f"{recall:.1%} and {false:.3f}")


def cfp_row(view: str, target: str) -> Row:
    found = np.mean([result.location is not None for result in fp.examine(cfp(view))])
    return Row(f"CFP {view} faces found", target, f"{found:.1%}")


def rows(split: str) -> list[Row]:
    return [fddb_row(), cfp_row("profile", ">= 98%"), cfp_row("frontal", "")]
