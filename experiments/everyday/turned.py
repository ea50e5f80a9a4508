"""Photos on their side or their head, without an EXIF tag."""

from functools import partial

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

import facepose_jax as fp
from experiments import data
from experiments.benchmark import GABOR, Row, System
from experiments.everyday.lfw import central, photos_by_name

_SAME_POSE = np.radians(20)


def _rotation(result: fp.Result) -> Rotation:
    return Rotation.from_euler("YXZ", result.location.pose * (1, -1, -1))


def _row(title: str, photos: list[Image.Image], system: System) -> Row:
    """The truth is the pose in the upright photo, turned with it."""
    right = wrong = trials = 0
    examine = partial(fp.examine, recognizer=system.recognizer)
    upright = [result for result in examine(photos) if result.location is not None]
    for degrees in (90, 180, 270):
        turn = Rotation.from_euler("Z", -degrees, degrees=True)
        copies = (result.photo.rotate(-degrees, expand=True) for result in upright)
        for before, after in zip(upright, examine(copies), strict=True):
            trials += 1
            if after.location is not None:
                same = (turn * _rotation(before) * _rotation(after).inv()).magnitude() < _SAME_POSE
                right, wrong = right + same, wrong + (not same)
    figures = f"{right / trials:.1%} and {wrong / trials:.2%}"
    return Row(f"{title}, turned: true pose, and false pose", ">= 97% and <= 0.5%", figures)


def rows(split: str, system: System = GABOR) -> list[Row]:
    london = [path for person in data.people("london", split) for path in data.london(person)[:5]]
    news = [central(own[0]) for own in photos_by_name().values()][:300]
    return [
        _row("London, five views", list(map(Image.open, london)), system),
        _row("LFW", news, system),
    ]
