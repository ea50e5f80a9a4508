"""Tells which of a folder's photos a roster already holds, and which views they outdate."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facepose_jax.io.folders import canonical
from facepose_jax.pipeline.recognizer import Views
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
    """A roster's views beside the photos now in one folder."""

    def __init__(self, views: Views | None, present: Iterable[Stamp]) -> None:
        self._held: dict[bytes, list[tuple[int, Stamp]]] = defaultdict(list)
        for index, rows in enumerate(() if views is None else np.asarray(views.stamp)):
            held = Stamp(*map(bytes, rows))
            self._held[held.place].append((index, held))
        self._contents, self._origins = set(), set()
        for photo in present:
            self._contents.add(photo.content)
            # A folder that was moved is known again by its unchanged photos.
            self._origins |= {photo.origin, *(held.origin for held in self._same(photo))}

    def _same(self, photo: Stamp) -> list[Stamp]:
        return [held for _, held in self._held[photo.place] if held.content == photo.content]

    def holds(self, photo: Stamp) -> bool:
        """Whether this very photo is enrolled."""
        return bool(self._same(photo))

    def outdated_by(self, photo: Stamp) -> list[int]:
        """The views of this photo's earlier self.

        A namesake from another folder is none, nor is a photo that was only renamed.
        """
        return [
            index
            for index, held in self._held[photo.place]
            if held.origin in self._origins and held.content not in self._contents
        ]
