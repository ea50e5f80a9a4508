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

_MAX_BYTES = 64_000_000
_SD18 = re.compile(r"(?P<person>\d{5})_(?P<session>\d+)_(?P<view>[flr])\.png")
_FERET = re.compile(
    r"(?P<person>\d{5})_(?P<session>\d{6})_(?P<view>f[ab]|p[lr])(_[abc])?\.ppm(\.bz2)?"
)


def _decompressed(path: Path) -> Photo:
    if path.suffix.lower() != ".bz2":
        return path
    with path.open("rb") as file:
        try:
            # The limit stops decompression bombs. A photo that exceeds it reads as truncated.
            return bz2.open(file).read(_MAX_BYTES)
        except (OSError, EOFError) as error:
            raise ValueError(f"{path} is damaged: {error}") from error


class Pair(NamedTuple):
    """A person's frontal photo and a profile from the same session.

    Attributes:
        person: the subject's five-digit number in the data set.
        frontal: the frontal photo's file.
        profile: the file of a left or right profile.
    """

    person: str
    frontal: Path
    profile: Path

    def photos(self) -> tuple[Photo, Photo]:
        """Give the two photos in a form that `examine` takes.

        Returns:
            The frontal photo and the profile: each a path, or the decompressed bytes of a .bz2.

        Raises:
            ValueError: if a compressed file is damaged.
        """
        return _decompressed(self.frontal), _decompressed(self.profile)


def _pairs(root: Path, pattern: re.Pattern[str]) -> Iterator[Pair]:
    sessions: dict[tuple[str, str], dict[bool, Path]] = {}
    for path in sorted(root.rglob("*"), key=lambda path: (path.name.lower(), path)):
        # Color FERET repeats every name in folders of smaller copies.
        reduced = {"smaller", "thumbnails"} & set(path.relative_to(root).parts)
        if (name := pattern.fullmatch(path.name.lower())) and not reduced:
            views = sessions.setdefault((name["person"], name["session"]), {})
            views.setdefault(name["view"].startswith("f"), path)
    return (
        Pair(key[0], views[True], views[False])
        for key, views in sessions.items()
        if len(views) == 2
    )


def _read(root: str | PathLike[str], pattern: re.Pattern[str], example: str) -> list[Pair]:
    if not (pairs := list(_pairs(Path(root), pattern))):
        raise ValueError(f"{root} has no frontal photo with a profile, named like {example}")
    return pairs


def sd18_pairs(root: str | PathLike[str]) -> list[Pair]:
    """List the frontal and profile pairs in NIST Special Database 18 (mugshots).

    Args:
        root: a folder with files named like `00001_1_F.png` at any depth.

    Returns:
        A pair for each session that has both views, sorted by file name.

    Raises:
        ValueError: if there is none.

    Examples:
        >>> from pathlib import Path
        >>> from facepose_jax.io.mugshots import sd18_pairs
        >>> for name in ["00001_1_F.png", "00001_1_R.png", "00002_1_F.png"]:
        ...     Path(name).touch()
        >>> [(pair.person, pair.profile.name) for pair in sd18_pairs(".")]
        [('00001', '00001_1_R.png')]
    """
    return _read(root, _SD18, "00001_1_F.png")


def feret_pairs(root: str | PathLike[str]) -> list[Pair]:
    """List the frontal (fa or fb) and profile (pl or pr) pairs in Color FERET.

    Args:
        root: a folder with files named like `00001_930831_fa.ppm.bz2` at any depth, compressed or
            not. The reduced copies in `smaller/` and `thumbnails/` are skipped.

    Returns:
        A pair for each person and day that has both views, sorted by file name.

    Raises:
        ValueError: if there is none.
    """
    return _read(root, _FERET, "00001_930831_fa.ppm.bz2")
