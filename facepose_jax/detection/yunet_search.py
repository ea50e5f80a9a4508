"""The locator in which YuNet proposes faces, and the graph fits them and has a vote."""

from typing import ClassVar

import numpy as np
from PIL import Image

from facepose_jax.core.trees import concatenate
from facepose_jax.detection.canvases import in_mode
from facepose_jax.detection.fitting import (
    UPRIGHT,
    Detection,
    best_confidence,
    distinct_faces,
    fit_landmarks,
)
from facepose_jax.detection.graph_search import GraphSearch, search_widths
from facepose_jax.detection.locator import Locator, SearchOptions
from facepose_jax.detection.yunet import propose
from facepose_jax.features.alignment import five_nodes
from facepose_jax.graph import FaceGraph
from facepose_jax.graph.locating import usual_smallest_face
from facepose_jax.io.registry import register
from facepose_jax.networks import Network

# YuNet's log-odds, as those of the graph's own search. Chosen for 0.04 false faces a photo on FDDB.
_WEIGHT, _BIAS = 5.0, 3.0
_SPARE_PROPOSALS = 2
# YuNet's faces span about this range of widths, so a finer search needs a coarse one beside it.
_RANGE = 25


def _is_turned(face: Detection) -> bool:
    """Whether the head's own up points more sideways or down than up."""
    _, pitch, roll = face.location.pose
    return bool(np.cos(pitch) * np.cos(roll) < np.sqrt(0.5))


@register("yunet_search")
class YuNetSearch(Locator):
    """Fits the graph to the faces that YuNet proposes. Their confidence rests on both.

    YuNet knows upright faces only. So unless one is found for sure, `GraphSearch` looks too.

    Attributes:
        network: YuNet, from `networks.load_onnx`.
    """

    network: Network
    colour: ClassVar[bool] = True
    # Its weights go to the device when they are loaded.
    traceable: ClassVar[bool] = True

    def _faces(
        self, graph: FaceGraph, photo: Image.Image, gray: Image.Image, width: float, most: int
    ) -> list[Detection]:
        widths = [width]
        if min(photo.size) > _RANGE * width:
            widths.append(usual_smallest_face(photo.height, photo.width))
        found = concatenate(propose(self.network, photo, each) for each in widths)
        scores, faces = found.scores.clip(0, 0.99), []
        for index in np.argsort(-scores)[: len(widths) * most + _SPARE_PROPOSALS]:
            points = np.full((len(graph.shape.names), 2), np.nan, np.float32)
            points[list(five_nodes(graph.shape))] = found.points[index]
            odds = np.float32(_BIAS + _WEIGHT * np.log(scores[index] / (1 - scores[index])))
            faces.append(fit_landmarks(graph, gray, points, odds))
        return distinct_faces(sorted(faces, key=lambda face: -best_confidence([face])))

    def locate(
        self, graph: FaceGraph, photo: Image.Image, options: SearchOptions
    ) -> list[Detection]:
        """The likeliest faces in an RGB photo."""
        gray, faces = in_mode(photo, colour=False), list[Detection]()
        for width in search_widths(photo, options):
            if faces := self._faces(graph, photo, gray, width, options.max_faces):
                break
        if options.retry and best_confidence(faces) < UPRIGHT:
            others = GraphSearch().locate(graph, gray, options)
            if best_confidence(others) >= UPRIGHT or any(map(_is_turned, others)):
                faces = max(faces, others, key=best_confidence)
        return faces
