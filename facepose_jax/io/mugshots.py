"""Finds frontal and profile pairs in NIST SD18 and Color FERET.

Both layouts are taken from public descriptions, and have not been checked against the real files.
"""

import bz2
import re
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from facepose_jax.io.images import Photo

_MOST_BYTES = 64_000_000
_SD18 = re.compile(r"(?P<person>\d{5})_(?P<sitting>\d+)_(?P<view>[flr])\.png")
_FERET = re.compile(
    r"(?P<person>\d{5})_(?P<sitting>\d{6})_(?P<view>f[ab]|p[lr])(_[abc])?\.ppm(\.bz2)?"
)


def _unpacked(path: Path) -> Photo:
    if path.suffix.lower() != ".bz2":
        return path
    with path.open("rb") as file:
        try:
            # A few bytes can unpack to gigabytes. A photo that is cut off here reads as truncated.
            return bz2.open(file).read(_MOST_BYTES)
        except (OSError, EOFError) as error:
            raise ValueError(f"{path} is damaged: {error}") from error


class Pair(NamedTuple):
    """A person's frontal photo and a profile from the same sitting."""

    person: str
    frontal: Path
    profile: Path

    def photos(self) -> tuple[Photo, Photo]:
        """The two as `examine` takes them: compressed files as their unpacked bytes."""
        return _unpacked(self.frontal), _unpacked(self.profile)


def _pairs(root: Path, pattern: re.Pattern[str]) -> Iterator[Pair]:
    sittings: dict[tuple[str, str], dict[bool, Path]] = {}
    for path in sorted(root.rglob("*"), key=lambda path: (path.name.lower(), path)):
        # Color FERET repeats every name in folders of smaller copies.
        reduced = {"smaller", "thumbnails"} & set(path.relative_to(root).parts)
        if (name := pattern.fullmatch(path.name.lower())) and not reduced:
            views = sittings.setdefault((name["person"], name["sitting"]), {})
            views.setdefault(name["view"].startswith("f"), path)
    return (
        Pair(key[0], views[True], views[False])
        for key, views in sittings.items()
        if len(views) == 2
    )


def _read(root: str | PathLike[str], pattern: re.Pattern[str], example: str) -> list[Pair]:
    if not (pairs := list(_pairs(Path(root), pattern))):
        raise ValueError(f"{root} has no frontal photo with a profile, named like {example}")
    return pairs


def sd18_pairs(root: str | PathLike[str]) -> list[Pair]:
    """A pair for each sitting in NIST Special Database 18 that has both views, sorted."""
    return _read(root, _SD18, "00001_1_F.png")


def feret_pairs(root: str | PathLike[str]) -> list[Pair]:
    """A pair for each person and day in Color FERET that has both: fa or fb, and pl or pr."""
    return _read(root, _FERET, "00001_930831_fa.ppm.bz2")
