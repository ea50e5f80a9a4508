"""OpenCV's pipeline: YuNet, its five-point alignment, and SFace. It needs OpenCV 4."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from facepose_jax.io.hub import fetch
from facepose_jax.recognition.pretrained import SFACE, YUNET

Photo = Path | Image.Image
# YuNet finds the most portraits at this size, inside a black margin.
_PIXELS, _MARGIN, _LEAST_SCORE = 200, 32, 0.5


class OpenCv:
    # The cosine from which OpenCV's sample takes two faces for one person.
    threshold = 0.363

    def __init__(self) -> None:
        self._yunet = cv2.FaceDetectorYN.create(str(fetch(YUNET)), "", (320, 320), _LEAST_SCORE)
        self._sface = cv2.FaceRecognizerSF.create(str(fetch(SFACE)), "")
        self._of_file = cache(lambda path: self._of_photo(Image.open(path)))

    def detect(self, photo: Image.Image, zoom: float = 1, margin: int = 0) -> np.ndarray:
        """Rows of a box's x, y, width and height, five points and a score, best first."""
        small = np.asarray(photo.convert("RGB").resize([round(zoom * x) for x in photo.size]))
        framed = np.pad(small[..., ::-1], [(margin, margin), (margin, margin), (0, 0)])
        self._yunet.setInputSize(framed.shape[1::-1])
        faces = self._yunet.detect(framed)[1]
        faces = np.zeros((0, 15), np.float32) if faces is None else faces
        faces[:, [0, 1, *range(4, 14)]] -= margin
        faces[:, :14] /= zoom
        return faces

    def _of_photo(self, photo: Image.Image) -> np.ndarray:
        if not len(faces := self.detect(photo, _PIXELS / max(photo.size), _MARGIN)):
            return np.full(128, np.nan)
        offsets = faces[:, :2] + faces[:, 2:4] / 2 - np.array(photo.size) / 2
        face = faces[np.linalg.norm(offsets, axis=1).argmin()]
        bgr = np.ascontiguousarray(np.asarray(photo.convert("RGB"))[..., ::-1])
        (row,) = self._sface.feature(self._sface.alignCrop(bgr, face))
        return row / np.linalg.norm(row)

    def embed(self, photos: Iterable[Photo]) -> np.ndarray:
        """The unit embedding of each photo's most central face, or NaN if it finds none."""
        return np.array(
            [(self._of_file if isinstance(x, Path) else self._of_photo)(x) for x in photos]
        )

    def scores(self, people: Iterable[Iterable[Photo]], probes: Iterable[Photo]) -> np.ndarray:
        """Each probe's cosine with the mean of each person's photos; -inf without a face."""
        means = np.array([np.nansum(self.embed(own), axis=0) for own in people])
        with np.errstate(invalid="ignore"):
            means /= np.linalg.norm(means, axis=1, keepdims=True)
        return np.nan_to_num(self.embed(probes) @ means.T, nan=-np.inf)


# One for all protocols, which share many photos.
shared_pipeline = cache(OpenCv)
