"""The interface of a locator, and its simpler form for a detector of boxes or landmarks."""

import abc
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import equinox as eqx
import numpy as np
from jaxtyping import UInt8
from PIL import Image

from facepose_jax.detection.canvases import in_mode
from facepose_jax.detection.fitting import Detection, Hint, distinct_faces, fit_hint, fit_tracked
from facepose_jax.graph import FaceGraph
from facepose_jax.graph.locating import check_smallest_face

MOST_FACES = 100
# Many detectors, OpenCV's among them, keep state between calls.
_one_at_a_time = threading.RLock()


@dataclass(frozen=True)
class SearchOptions:
    """What a locator is asked for.

    Attributes:
        max_faces: the most faces to return.
        smallest_face: the narrowest face to look for, in pixels, or None for the locator's choice.
        small_faces: whether that choice should suit a group photo.
        retry: whether to try harder if nothing is found, as for a photo on its side. Most frames of
            a video don't ask for that.
    """

    max_faces: int = 1
    smallest_face: float | None = None
    small_faces: bool = False
    retry: bool = True

    def __post_init__(self) -> None:
        if not 1 <= self.max_faces <= MOST_FACES:
            raise ValueError(f"max_faces must be from 1 to {MOST_FACES}, got {self.max_faces}")
        check_smallest_face(self.smallest_face)


class Locator(eqx.Module):
    """Finds the faces in a photo, each with its landmarks and pose.

    Subclass it and write `locate`, or subclass `Detector` if you have boxes or a few landmarks. It
    runs outside `jit`, so it may use any library, and it may be called from several threads.

    Attributes:
        colour: whether it takes RGB photos in place of gray ones.
    """

    colour: ClassVar[bool] = False
    traceable: ClassVar[bool] = False

    @abc.abstractmethod
    def locate(
        self, graph: FaceGraph, photo: Image.Image, options: SearchOptions
    ) -> list[Detection]:
        """Find the faces in one photo.

        Args:
            graph: the recognizer's graph. Landmarks follow the order of `graph.shape.names`.
            photo: the whole photo, upright as its EXIF tag says.
            options: how many faces to look for, and how small.

        Returns:
            The faces that were found, likeliest first.
        """

    def follow(self, graph: FaceGraph, frame: Image.Image, previous: Detection) -> Detection | None:
        """Find a face again in a video's next frame. By default the graph tracks it.

        Args:
            graph: the recognizer's graph.
            frame: as `locate`'s photo.
            previous: the face in the frame before.

        Returns:
            The same face, or None to have `locate` search the frame.
        """
        return fit_tracked(graph, in_mode(frame, colour=False), previous.location.placement)


class Detector(Locator):
    """A locator made from any face detector. The graph then gives each face's landmarks and pose.

    Subclass it and write `detect`, which is called for one photo at a time.

    Examples:
        >>> class Middle(fp.detection.Detector):
        ...     def detect(self, image):
        ...         height, width, _ = image.shape
        ...         return [(0.3 * width, 0.25 * height, 0.7 * width, 0.75 * height)]
        >>> recognizer = fp.build_recognizer(locator=Middle())
        >>> [result.status for result in fp.examine(["who.jpg"], recognizer=recognizer)]
        ['ok']
    """

    colour: ClassVar[bool] = True

    @abc.abstractmethod
    def detect(self, image: UInt8[np.ndarray, "height width 3"]) -> Iterable[Hint] | None:
        """Point out the faces in one photo.

        Args:
            image: the whole photo as RGB, or as (height, width) if `colour` is False.

        Returns:
            For each face, likeliest first: a box (x0, y0, x1, y1) in pixels, a dictionary of at
            least four landmarks by name, an array of all landmarks, or a `Location`. None means
            that there are no faces.
        """

    def locate(
        self, graph: FaceGraph, photo: Image.Image, options: SearchOptions
    ) -> list[Detection]:
        """The graph fitted to each of `detect`'s faces, except where it plainly finds none."""
        with _one_at_a_time:
            found = self.detect(np.array(photo))
            hints = [] if found is None else list(found)
        gray, faces = in_mode(photo, colour=False), list[Detection]()
        for hint in hints:
            face = fit_hint(graph, gray, hint)
            if face.location.placement.size >= (options.smallest_face or 0):
                faces = distinct_faces([*faces, face])
            if len(faces) == options.max_faces:
                break
        return faces
