"""What the pipeline says about a photo, or a frame of a video."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from facepose_jax.core.face import Face
from facepose_jax.graph import Location
from facepose_jax.io.images import Photo

Status = Literal["ok", "no_face", "unreadable", "several_faces", "someone_else", "loose"]
_COMPLAINTS = {
    "no_face": "no face",
    "several_faces": "left out, since it shows several faces; crop it to one",
    "someone_else": "left out, since it shows somebody else",
    "loose": "left out, since it is in no person's folder",
}


class Candidate(NamedTuple):
    """An enrolled person and their score, from -1 to 1."""

    name: str
    score: float


class Sighting(NamedTuple):
    """A face that was found, in pixels of the upright, full-size photo."""

    location: Location
    face: Face


@dataclass(frozen=True)
class Result:
    """One face in a photo or frame, or why it has none.

    Attributes:
        photo: the input, as it was given.
        status: "ok", "no_face" or "unreadable". Files in people's folders may also be left out as
            "several_faces", "someone_else" or "loose".
        error: the cause, if the status is "unreadable".
        location: in pixels of the upright, full-size photo, if there is a face.
        face: its features.
        frame: its number from 0, if the input is a video.
        match: the first candidate's name if their score reaches the threshold, else None.
        candidates: from `identify` the best people, best first; from `verify` the one asked about.
        threshold: the score that the first candidate needs for this face.
    """

    photo: Photo = field(repr=False)
    status: Status
    error: str | None = None
    location: Location | None = field(default=None, repr=False)
    face: Face | None = field(default=None, repr=False)
    frame: int | None = None
    match: str | None = None
    candidates: tuple[Candidate, ...] = ()
    threshold: float | None = None

    @property
    def source(self) -> str:
        """A file's name, and the frame's number."""
        return str(self.photo) + ("" if self.frame is None else f", frame {self.frame}")

    def complaint(self) -> str:
        """Why a file was of no use, in words."""
        return f"{self.source}: {_COMPLAINTS.get(self.status, f'unreadable ({self.error})')}"


def results_of(photo: Photo, seen: list[Sighting], frame: int | None = None) -> list[Result]:
    """One result for each face, or one that says there is none."""
    faces = [Result(photo, "ok", location=at, face=face, frame=frame) for at, face in seen]
    return faces or [Result(photo, "no_face", frame=frame)]
