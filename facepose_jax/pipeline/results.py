"""What the pipeline says about a photo, or a frame of a video."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from facepose_jax.core.face import Face
from facepose_jax.graph import Location
from facepose_jax.io.images import Photo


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
        error: the cause, if the status is "unreadable".
        location: in pixels of the upright, full-size photo, if the status is "ok".
        face: the features, if the status is "ok".
        frame: its number from 0, if the input is a video.
        match: from `identify`: the best candidate's name, or None for a stranger.
        candidates: from `identify`: the best people, best first.
    """

    photo: Photo
    status: Literal["ok", "no_face", "unreadable"]
    error: str | None = None
    location: Location | None = None
    face: Face | None = None
    frame: int | None = None
    match: str | None = None
    candidates: tuple[Candidate, ...] = ()


def results_of(photo: Photo, seen: list[Sighting], frame: int | None = None) -> list[Result]:
    """One result for each face, or one that says there is none."""
    faces = [Result(photo, "ok", location=at, face=face, frame=frame) for at, face in seen]
    return faces or [Result(photo, "no_face", frame=frame)]
