"""Tells which of a folder's photos a roster already holds, and which views they outdate."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facepose_jax.io.folders import canonical
from facepose_jax.pipeline.recognizer import Roster, Views
from facepose_jax.pipeline.results import Result


class Stamp(NamedTuple):
    """SHA-256 of the enrolled folder's path, of a photo's path within it, and of its content."""

    origin: bytes
    place: bytes
    content: bytes

    def as_array(self) -> np.ndarray:
        """The form that `Views` keeps."""
        return np.frombuffer(b"".join(self), np.uint8).reshape(3, -1)


def _stamp(folder: Path, photo: Path) -> Stamp:
    paths = str(folder.resolve()), canonical(photo.relative_to(folder).as_posix())
    with photo.open("rb") as file:
        content = hashlib.file_digest(file, "sha256").digest()
    origin, place = (hashlib.sha256(os.fsencode(path)).digest() for path in paths)
    return Stamp(origin, place, content)


def stamp_all(folder: Path, photos: Iterable[Path]) -> tuple[dict[Path, Stamp], list[Result]]:
    """Read and hash the files in `folder`. Those that cannot be read get a result instead."""
    stamps, unreadable = {}, []
    for path in photos:
        try:
            stamps[path] = _stamp(folder, path)
        except OSError as error:
            unreadable.append(Result(path, "unreadable", error=str(error)))
    return stamps, unreadable


def enrolled_contents(views: Views) -> set[bytes]:
    """The hashes of the enrolled files' contents."""
    return {Stamp(*map(bytes, rows)).content for rows in np.asarray(views.stamp)}


class Ledger:
    """A roster's views beside the photos now in one folder, each with its person's name."""

    def __init__(self, roster: Roster | None, present: Mapping[Stamp, str]) -> None:
        self._name_of, self._enrolled = present, set()
        self._present = {(name, photo.content) for photo, name in present.items()}
        self._at: dict[bytes, list[tuple[int, Stamp]]] = defaultdict(list)
        if roster is not None:
            owners, stamps = np.asarray(roster.views.owner), np.asarray(roster.views.stamp)
            for index, (owner, rows) in enumerate(zip(owners, stamps, strict=True)):
                held = Stamp(*map(bytes, rows))
                self._at[held.place].append((index, held))
                self._enrolled.add((roster.names[owner], held.content))
        # A folder that was moved is known again by most of its photos being unchanged.
        votes: Counter[bytes] = Counter()
        for photo in present:
            for held in {held for _, held in self._at[photo.place]}:
                votes[held.origin] += 1 if held.content == photo.content else -1
        self._origins = {photo.origin for photo in present} | set(+votes)

    def holds(self, photo: Stamp) -> bool:
        """Whether this very photo is enrolled as this person, under any file name."""
        return (self._name_of[photo], photo.content) in self._enrolled

    def outdated_by(self, photos: Iterable[Stamp]) -> list[int]:
        """The views of these photos' earlier selves.

        A namesake from another folder is none, nor is a photo that was only renamed.
        """
        return sorted(
            index
            for photo in set(photos)
            for index, held in self._at[photo.place]
            if held.origin in self._origins
            and (self._name_of[photo], held.content) not in self._present
        )
