"""The evaluation protocols. Split "test" reports; split "train" is the development twin."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import skimage.data
import sklearn.datasets
from PIL import Image

from experiments import data
from experiments.data import PointingPhoto
from experiments.training.backgrounds import training_backgrounds

FRAME = (384, 288)


def p1_photos(split: str) -> tuple[list[PointingPhoto], list[PointingPhoto]]:
    """Series 1 to enrol, of everybody when reporting, and series 2 of the split to probe with."""
    enrolled = data.pointing("train", "test") if split == "test" else data.pointing("train")
    return [p for p in enrolled if p.series == 1], [
        p for p in data.pointing(split) if p.series == 2
    ]


def link_folder(photos: Sequence[PointingPhoto], folder: Path) -> None:
    """Lay photos out as `folder/<person>/<photo>`."""
    for photo in photos:
        (folder / photo.person).mkdir(parents=True, exist_ok=True)
        (folder / photo.person / photo.path.name).symlink_to(photo.path.resolve())


def backgrounds(split: str) -> list[Image.Image]:
    if split == "train":
        pictures = list(training_backgrounds(4500)[::150])
    else:
        pictures = [getattr(skimage.data, name)() for name in ("coffee", "rocket", "page", "brick")]
        pictures += [
            skimage.data.stereo_motorcycle()[0],
            sklearn.datasets.load_sample_image("china.jpg"),
        ]
    return [Image.fromarray(picture).convert("RGB").resize(FRAME) for picture in pictures]


def small_probes(photos: Sequence[PointingPhoto], split: str) -> list[Image.Image]:
    """P1-small: each photo at 0.4 of its size, at a seeded place on a background."""
    rng, scenes, probes = np.random.default_rng(0), backgrounds(split), []
    for photo in photos:
        small = Image.open(photo.path).resize([round(0.4 * side) for side in FRAME])
        probe = scenes[rng.integers(len(scenes))].copy()
        probe.paste(
            small, [rng.integers(a - b + 1) for a, b in zip(FRAME, small.size, strict=True)]
        )
        probes.append(probe)
    return probes


def rank1_error(scores: np.ndarray, genuine: np.ndarray) -> float:
    """Scores are (probes, people), -inf where no face was found. A tie is an error."""
    return float(np.mean(scores[genuine] <= np.where(genuine, -np.inf, scores).max(axis=1)))


def frr_at_far(scores: np.ndarray, genuine: np.ndarray, far: float) -> float:
    """The share of genuine pairs not above a threshold that at most `far` of impostors pass."""
    impostors = np.sort(scores[~genuine])[::-1]
    return float(np.mean(scores[genuine] <= impostors[int(far * len(impostors))]))


def cubic_correction(estimated: np.ndarray, nominal: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Map `new` (yaw, pitch) to nominal angles, by one cubic per angle fitted on the other two."""
    fits = [
        np.polynomial.Polynomial.fit(x, y, 3) for x, y in zip(estimated.T, nominal.T, strict=True)
    ]
    return np.stack([fit(x) for fit, x in zip(fits, new.T, strict=True)], axis=1)
