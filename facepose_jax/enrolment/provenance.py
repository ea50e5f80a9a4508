"""Tells which labelled photos a roster already holds, and which of its views they replace."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from facepose_jax.core.face import Face
from facepose_jax.io.folders import canonical
from facepose_jax.io.images import Photo
from facepose_jax.recognition.inputs import Source
from facepose_jax.recognition.labelled import Labelled, LabelledSet
from facepose_jax.recognition.results import Result
from facepose_jax.recognition.roster import Roster, Views


class Stamp(NamedTuple):
    """SHA-256 of the enrolled folder's path, of a photo's path within it, and of its content."""

    origin: bytes
    place: bytes
    content: bytes

    def as_array(self) -> np.ndarray:
        """The form that `Views` keeps."""
        return np.frombuffer(b"".join(self), np.uint8).reshape(3, -1)


def _content(source: Source) -> bytes:
    if isinstance(source, str | PathLike):
        with Path(source).open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    if isinstance(source, Result):
        photo = source.photo
        on_disk = (
            source.frame is None and isinstance(photo, str | PathLike) and Path(photo).is_file()
        )
        return _content(photo if on_disk else source.face or b"")
    if isinstance(source, bytes):
        return hashlib.sha256(source).digest()
    arrays = jax.tree.leaves(source) if isinstance(source, Face) else [source]
    return _content(b"".join(np.asarray(array).tobytes() for array in arrays))


def _stamp(folder: Path | None, photo: Labelled) -> Stamp:
    content, source = _content(photo.source), photo.source
    if not isinstance(source, str | PathLike):
        paths = "", f"{photo.name}/{content.hex()}"
    elif folder is None:
        paths = "", f"{photo.name}/{Path(source).resolve()}"
    else:
        paths = str(folder.resolve()), canonical(Path(source).relative_to(folder).as_posix())
    origin, place = (hashlib.sha256(os.fsencode(path)).digest() for path in paths)
    return Stamp(origin, place, content)


def stamp_all(people: LabelledSet) -> tuple[list[tuple[Labelled, Stamp]], list[Result]]:
    """Hash each photo. Those that cannot be read get a result instead."""
    stamped, unreadable = [], []
    for photo in people.photos:
        try:
            stamped.append((photo, _stamp(people.folder, photo)))
        except (OSError, ValueError) as error:
            source: Photo = photo.source  # type: ignore[assignment]
            unreadable.append(Result(source, "unreadable", error=str(error), label=photo.label))
    return stamped, unreadable


def enrolled_contents(views: Views) -> set[bytes]:
    """The hashes of the enrolled photos' contents."""
    return {Stamp(*map(bytes, rows)).content for rows in np.asarray(views.stamp)}


class Provenance:
    """Where a roster's views came from, beside the photos now given and their names."""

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
        """The indices of the views that came from earlier versions of these files.

        A file of the same name in another folder replaces nothing, nor does one that took the name
        of a photo that was only renamed.
        """
        return sorted(
            index
            for photo in set(photos)
            for index, held in self._at[photo.place]
            if held.origin in self._origins
            and (self._name_of[photo], held.content) not in self._present
        )
