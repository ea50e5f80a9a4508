"""dlib's HOG detector, five-point alignment and ResNet embedding."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import dlib
import numpy as np


class Dlib:
    def __init__(self) -> None:
        # Importing the models' package needs pkg_resources, which setuptools no longer has.
        models = Path(find_spec("face_recognition_models").origin).with_name("models")
        self.detect = dlib.get_frontal_face_detector()
        self.align = dlib.shape_predictor(str(models / "shape_predictor_5_face_landmarks.dat"))
        self.network = dlib.face_recognition_model_v1(
            str(models / "dlib_face_recognition_resnet_model_v1.dat")
        )

    def embed(
        self, photos: Sequence[np.ndarray], boxes: Sequence[np.ndarray] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Embeddings of RGB photos, and where dlib found the face itself.

        Elsewhere it is given the box, or without `boxes` the embedding is NaN.
        """
        embeddings, found = np.full((len(photos), 128), np.nan), np.zeros(len(photos), bool)
        for index, photo in enumerate(photos):
            faces = self.detect(photo)
            found[index] = len(faces) > 0
            if found[index] or boxes is not None:
                box = faces[0] if faces else dlib.rectangle(*boxes[index].astype(int).tolist())
                embeddings[index] = self.network.compute_face_descriptor(
                    photo, self.align(photo, box)
                )
        return embeddings, found


def nearest_photo_scores(
    enrolled: np.ndarray, owners: np.ndarray, probes: np.ndarray
) -> np.ndarray:
    """Minus the distance to each person's nearest photo, people in sorted order; -inf for NaN."""
    scores = np.nan_to_num(-np.linalg.norm(probes[:, None] - enrolled[None], axis=-1), nan=-np.inf)
    return np.stack([scores[:, owners == name].max(axis=1) for name in np.unique(owners)], axis=1)
