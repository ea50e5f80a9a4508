"""The data sets under FACEPOSE_DATA, their split by person, and a cache for slow steps."""

import json
import os
import pickle
import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from PIL import Image

LONDON_VIEWS = ("left_profile", "left_3quarter", "front", "right_3quarter", "right_profile")
LONDON_YAWS = np.array([-90, -45, 0, 45, 90])


def root() -> Path:
    return Path(os.environ["FACEPOSE_DATA"])


def cache_folder() -> Path:
    folder = Path(os.environ.get("FACEPOSE_CACHE", Path.home() / ".cache" / "facepose-experiments"))
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def cached(step: Callable[..., Any]) -> Callable[..., Any]:
    """Keep a step's result by its name and arguments. Delete the file to run it again."""

    @wraps(step)
    def run(*arguments: str | int) -> Any:
        path = cache_folder() / ("-".join(map(str, [step.__name__, *arguments])) + ".pickle")
        if not path.exists():
            path.write_bytes(pickle.dumps(jax.device_get(step(*arguments))))
        return pickle.loads(path.read_bytes())

    return run


def people(data_set: str, split: str) -> list[str]:
    return json.loads((root() / "splits.json").read_text())[data_set][split]


class PointingPhoto(NamedTuple):
    """A Pointing'04 photo with its nominal angles in degrees and its box as x0, y0, x1, y1."""

    path: Path
    person: str
    series: int
    yaw: int
    pitch: int
    box: np.ndarray


def pointing(*splits: str, most_tilt: int = 30) -> list[PointingPhoto]:
    photos = []
    for person in sorted(name for split in splits for name in people("pointing04", split)):
        for path in sorted((root() / "pointing04" / f"Person{person}").glob("*.jpg")):
            fields = re.fullmatch(r"person\d\d(\d)\d\d([+-]\d+)([+-]\d+)", path.stem)
            series, tilt, pan = map(int, fields.groups())
            x, y, width, height = map(float, path.with_suffix(".txt").read_text().split()[-4:])
            box = np.array([x - width / 2, y - height / 2, x + width / 2, y + height / 2])
            if abs(tilt) <= most_tilt:
                photos.append(PointingPhoto(path, person, series, -pan, tilt, box))
    return photos


def read_rgb(path: Path) -> np.ndarray:
    return np.asarray(Image.open(path), np.float32) / 255


def london(person: str) -> list[Path]:
    """A person's five neutral photos and five smiling ones, each from left to right profile."""
    return [
        next((root() / "london" / f"{expression}_{view}").glob(f"{person}_*.jpg"))
        for expression in ("neutral", "smiling")
        for view in LONDON_VIEWS
    ]


def london_landmarks(person: str) -> np.ndarray:
    """The 189 published landmarks of the neutral frontal photo."""
    return np.loadtxt(london(person)[2].with_suffix(".tem"), skiprows=1, max_rows=189)
