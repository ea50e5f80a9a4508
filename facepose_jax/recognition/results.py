"""What is said about a face in a photo or in a frame of a video."""

from dataclasses import dataclass, field
from os import PathLike
from typing import Literal, NamedTuple

from facepose_jax.core.face import Face
from facepose_jax.graph import Location
from facepose_jax.io.images import Photo

Status = Literal["ok", "no_face", "unreadable", "several_faces", "someone_else", "loose"]
# A face is judged if up to this share is covered, and its nodes' mean weight is at least this.
MOST_COVERED, _LEAST_SEEN = 0.7, 0.18
_COMPLAINTS = {
    "no_face": "no face",
    "several_faces": "left out, since it shows several faces and none is clearly theirs; crop it",
    "someone_else": "left out, since it very likely shows somebody else",
    "loose": "left out, since it is in no person's folder",
}


class Candidate(NamedTuple):
    """An enrolled person who may be the one in a photo.

    Attributes:
        name: theirs.
        score: higher is a better match. The built-in models give cosines, from -1 to 1.
    """

    name: str
    score: float


@dataclass(frozen=True)
class Result:
    """One face in a photo or frame, or why it has none.

    Attributes:
        photo: the input, as it was given. For a folder it is the file within it.
        status: "ok", "no_face" or "unreadable". Labelled photos may also be left out as
            "several_faces", "someone_else" or "loose".
        error: the cause, if the status is "unreadable".
        location: in pixels of the upright, full-size photo, if a face was located.
        face: its features.
        frame: its number from 0, if the input is a video.
        match: the first candidate's name if their score reaches the threshold, else None.
        candidates: from `identify` the best people, best first; from `verify` the one asked about.
        threshold: the score that the first candidate needs for this face, if one can be set.
        reason: why none can, and so why there is no match whatever the score.
        covered: of the nodes that the head does not hide, the share that are covered or blurred.
        fingerprint: that of the extractor which made `face`, if it is known.
        label: for a labelled photo that is no file, its name and place, as in "ada[2]".
    """

    photo: Photo | Face = field(repr=False)
    status: Status
    error: str | None = None
    location: Location | None = field(default=None, repr=False)
    face: Face | None = field(default=None, repr=False)
    frame: int | None = None
    match: str | None = None
    candidates: tuple[Candidate, ...] = ()
    threshold: float | None = None
    reason: str | None = None
    covered: float = field(default=0.0, repr=False)
    fingerprint: str | None = field(default=None, repr=False)
    label: str | None = field(default=None, repr=False)

    @property
    def name(self) -> str:
        """The file's path, or else the label."""
        return str(self.photo) if isinstance(self.photo, str | PathLike) else self.label or "photo"

    @property
    def source(self) -> str:
        """The `name`, with the frame's number for a video."""
        return self.name + ("" if self.frame is None else f", frame {self.frame}")

    @property
    def obscured(self) -> bool:
        """Whether too little of the face can be seen to say who it is."""
        cut_off = self.location is not None and self.location.visibility.mean() < _LEAST_SEEN
        return bool(self.face is None or cut_off or self.covered > MOST_COVERED)

    def complaint(self) -> str:
        """Why a photo was of no use, in words."""
        return f"{self.source}: {_COMPLAINTS.get(self.status, f'unreadable ({self.error})')}"
