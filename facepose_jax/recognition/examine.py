"""The one path of a photo: decode it, locate its faces, and describe them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, groupby
from os import PathLike
from typing import Any

import jax
import numpy as np
from PIL import Image

from facepose_jax.core.face import Face
from facepose_jax.core.shapes import check_shape
from facepose_jax.decisions.conditions import covered_share
from facepose_jax.detection.canvases import in_mode
from facepose_jax.detection.fitting import Detection, fit_hint, with_covers_discounted
from facepose_jax.detection.locator import SearchOptions
from facepose_jax.detection.tracking import Tracker
from facepose_jax.io.images import UnreadablePhotoError, open_photo
from facepose_jax.io.video import is_video, read_frames
from facepose_jax.recognition.defaults import default_recognizer, with_occlusion_detector
from facepose_jax.recognition.describing import describe_detection, is_finite
from facepose_jax.recognition.inputs import Input, Sources, inputs_of
from facepose_jax.recognition.recognizer import Recognizer
from facepose_jax.recognition.results import Result
from facepose_jax.runtime.threads import in_threads

Decoded = Image.Image | UnreadablePhotoError


class Examiner:
    """A recognizer, ready to turn inputs into results."""

    def __init__(self, recognizer: Recognizer, options: SearchOptions) -> None:
        if not isinstance(recognizer, Recognizer):
            raise TypeError(f"expected a Recognizer, got {type(recognizer).__name__}")
        self._locator, self._extractor = recognizer.locator, recognizer.describer
        self._graph, self._options = with_occlusion_detector(recognizer.graph), options
        self._mode: Any = "RGB" if recognizer.colour else "L"
        self._fingerprint = recognizer.describer.fingerprint
        # Only the built-in features' weights say what is covered.
        self._weights_tell = any(x.knows_covers for x in recognizer.impostors.values())

    def _described(self, blank: Result, image: Image.Image, faces: list[Detection]) -> list[Result]:
        def one(detection: Detection) -> Result:
            if not detection.location.found:
                return blank
            if detection.window is None:
                gray = in_mode(image, colour=False)
                detection = with_covers_discounted(self._graph, gray, detection.location)
            return replace(
                blank,
                status="ok",
                location=detection.location,
                face=describe_detection(self._extractor, image, detection),
                covered=covered_share(detection.location.visibility),
                fingerprint=self._fingerprint,
            )

        return list(map(one, faces)) or [blank]

    def _detected(self, image: Image.Image, hints: list | None) -> list[Detection]:
        if hints is not None:
            return list(map(partial(fit_hint, self._graph, in_mode(image, colour=False)), hints))
        photo = in_mode(image, colour=self._locator.colour)
        faces = self._locator.locate(self._graph, photo, self._options)
        if not all(isinstance(face, Detection) for face in faces):
            raise TypeError("`Locator.locate` returns a list of `Detection(location)`")
        found = [face for face in faces if face.location.found][: self._options.max_faces]
        return sorted(found, key=lambda face: face.location.box.tolist())

    def _given_face(self, source: Face) -> Result:
        face = jax.tree.map(lambda x: np.array(x, np.float32), source)
        check_shape("a face's features", face.features, (None, None))
        check_shape("a face's weights", face.weights, face.features.shape[:1])
        if not face.weights.any():
            return Result(source, "no_face")
        if not is_finite(face):
            return Result(source, "unreadable", error="the face holds NaN or infinity")
        self._extractor.check(face)
        return Result(
            source, "ok", face=face, covered=self._weights_tell * covered_share(face.weights)
        )

    def _given(self, source: Face | Result) -> Result:
        """A face that the caller already has, without any earlier answer about it."""
        if isinstance(source, Face):
            return self._given_face(source)
        if source.fingerprint not in (None, self._fingerprint):
            raise ValueError(
                f"{source.source} was described by another extractor; "
                "pass the roster's own recognizer to `examine`"
            )
        return replace(source, match=None, candidates=(), threshold=None, reason=None)

    def _taken(self, given: Input) -> tuple[Input, Decoded | None]:
        """Files wait for a thread. The caller may next reuse an array, or close an image."""
        if isinstance(given.source, Face | Result):
            return Input(self._given(given.source)), None
        if isinstance(given.source, str | bytes | PathLike):
            return given, None
        try:
            return given, open_photo(given.source, mode=self._mode)
        except UnreadablePhotoError as error:
            return given, error

    def _still(self, taken: tuple[Input, Decoded | None]) -> list[Result]:
        (source, hints), image = taken
        if isinstance(source, Result):
            return [source]
        try:
            if isinstance(image, UnreadablePhotoError):
                raise image
            image = image or open_photo(source, mode=self._mode)  # type: ignore[arg-type]
            return self._described(Result(source, "no_face"), image, self._detected(image, hints))
        except UnreadablePhotoError as error:
            return [Result(source, "unreadable", error=str(error))]

    def _video(self, path: Any) -> Iterator[Result]:
        """The results for each frame, then one that is "unreadable" if the file breaks off."""
        tracker, frame = Tracker(self._locator, self._graph, self._options), 0
        try:
            for image in read_frames(path, mode=self._mode):
                faces = tracker(in_mode(image, colour=self._locator.colour))
                yield from self._described(Result(path, "no_face", frame=frame), image, faces)
                frame += 1
        except UnreadablePhotoError as error:
            yield Result(path, "unreadable", error=str(error), frame=frame)

    def each(self, inputs: Iterable[Input]) -> Iterator[Iterable[Result]]:
        """For each input in turn, its results."""
        for moving, run in groupby(inputs, lambda given: is_video(given.source)):
            if moving:
                yield from (self._video(given.source) for given in run)
            else:
                yield from in_threads(self._still, map(self._taken, run))


def examine(
    photos: Sources,
    *,
    recognizer: Recognizer | None = None,
    max_faces: int = 1,
    smallest_face: float | None = None,
    boxes: Iterable[Any] | None = None,
    landmarks: Iterable[Any] | None = None,
) -> Iterator[Result]:
    """Detect the faces in photos, and give their landmarks, pose and features.

    Args:
        photos: a folder, or any number of paths, files' bytes, PIL images and arrays. The path of a
            folder stands for its files, and that of a video for its frames, through which the faces
            are tracked. A `Face`, a batch of them or an earlier `Result` is passed on as it is.
        recognizer: the shipped one by default.
        max_faces: how many of a photo's likeliest faces to take. They come from left to right.
        smallest_face: the narrowest face to look for, in pixels. By default a tenth of the shorter
            side, and at least 29. If several faces are asked for or none is found, it is a
            hundredth of the longer side, and at least 20.
        boxes: in place of the search, for each photo a box (x0, y0, x1, y1) in pixels, a list of
            boxes, or None to search it. Each box gives one result, in their order.
        landmarks: likewise, with a face as a dictionary of four or more (x, y) by name, as an array
            in the order of `recognizer.graph.shape.names`, or as a `Location`.

    Returns:
        An iterator with one result for each face, or one for a photo without any, in the order of
        `photos`. A photo that cannot be read has the status "unreadable", and stops no other.

    Examples:
        >>> (result,) = fp.examine(["who.jpg"])
        >>> result.status, result.location.landmarks.shape, result.face.features.shape
        ('ok', (47, 2), (47, 32))
    """
    options = SearchOptions(max_faces, smallest_face, small_faces=max_faces > 1)
    examiner = Examiner(recognizer or default_recognizer(), options)
    return chain.from_iterable(examiner.each(inputs_of(photos, boxes, landmarks)))
