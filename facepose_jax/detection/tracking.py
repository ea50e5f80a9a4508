"""Follows faces through the frames of a video."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from PIL import Image

from facepose_jax.detection.fitting import Detection, distinct_faces
from facepose_jax.detection.locator import Locator, SearchOptions
from facepose_jax.graph import FaceGraph

# A face under this confidence is searched for anew, or the graph could cling to a look-alike spot.
SURE = 0.9
_FRAMES_PER_SEARCH = 8


def _sure(faces: Iterable[Detection | None]) -> Iterator[Detection]:
    return (face for face in faces if face is not None and face.location.confidence >= SURE)


class Tracker:
    """Is shown a video's frames in order, and keeps each face in its place in the list."""

    def __init__(self, locator: Locator, graph: FaceGraph, options: SearchOptions) -> None:
        self._locator, self._graph, self._options = locator, graph, options
        self._faces: list[Detection] = []
        self._frames = 0

    def __call__(self, frame: Image.Image) -> list[Detection]:
        """The faces tracked from the last frame, then any new ones.

        It searches afresh when a face is lost or in doubt, and every few frames while there is
        room for more.
        """
        most = self._options.max_faces
        followed = (self._locator.follow(self._graph, frame, last) for last in _sure(self._faces))
        faces = distinct_faces(_sure(followed))
        due, lost = self._frames % _FRAMES_PER_SEARCH == 0, len(faces) < len(self._faces)
        if lost or not faces or (due and len(faces) < most):
            options = replace(self._options, retry=not faces and (due or lost))
            fresh = self._locator.locate(self._graph, frame, options)
            faces = distinct_faces([*faces, *fresh])[:most]
        self._faces, self._frames = faces, self._frames + 1
        return faces
