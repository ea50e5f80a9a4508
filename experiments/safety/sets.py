"""The data sets as labelled photos to enrol and to probe with."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import facepose_jax as fp
from experiments import data

Labelled = list[tuple[str, Path]]


def london(split: str, views: Sequence[int]) -> Labelled:
    """Views 0 to 4 are neutral and 5 to 9 smiling, each from left to right profile."""
    people = data.people("london", split)
    return [(name, data.london(name)[view]) for name in people for view in views]


def pointing(split: str, series: int, yaws: Sequence[int] | None = None) -> Labelled:
    """All 65 poses, or these yaws without tilt."""
    photos = [photo for photo in data.pointing(split) if photo.series == series]
    return [(p.person, p.path) for p in photos if not yaws or (p.yaw in yaws and p.pitch == 0)]


def orl(images: Sequence[int]) -> Labelled:
    names = [f"s{person}" for person in range(1, 41)]
    return [(name, data.root() / "orl" / name / f"{i}.pgm") for name in names for i in images]


@cache
def _seen(model: str, path: Path) -> fp.Result:
    return next(fp.examine([path], recognizer=fp.default_recognizer(model)))


def examined(photos: Labelled, model: str = "piecewise") -> list[tuple[str, fp.Result]]:
    return [(name, _seen(model, path)) for name, path in photos]


def by_name(photos: Sequence[tuple[str, fp.Result]]) -> dict[str, list[fp.Result]]:
    """Those with a face, as `fp.enroll` takes them."""
    people = defaultdict(list)
    for name, result in photos:
        if result.face is not None:
            people[name].append(result)
    return dict(people)


def roster_of(photos: Sequence[tuple[str, fp.Result]], model: str = "piecewise") -> fp.Roster:
    return fp.enroll(by_name(photos), model=model, trust=True).roster
