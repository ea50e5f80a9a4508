"""The built-in locator: the graph's own search."""

import numpy as np
from PIL import Image

from facepose_jax.core.trees import on_host, take
from facepose_jax.detection.canvases import thumbnail
from facepose_jax.detection.fitting import Detection, distinct_faces, fit_from
from facepose_jax.detection.locator import Locator, SearchOptions
from facepose_jax.graph import FaceGraph
from facepose_jax.graph.locating import NARROWEST_FACE, search_thumbnail
from facepose_jax.io.registry import register
from facepose_jax.runtime.compiled import kept_jit

# Of development faces none has log-odds under 2, so a candidate under this is not refined.
_HOPELESS = 0
_search = kept_jit(search_thumbnail)


@register("graph_search")
class GraphSearch(Locator):
    """Searches a thumbnail with the graph, then refines each candidate in the full photo."""

    def locate(
        self, graph: FaceGraph, photo: Image.Image, options: SearchOptions
    ) -> list[Detection]:
        """The likeliest faces in a gray photo."""
        if min(photo.size) < NARROWEST_FACE:
            return []
        small = thumbnail(photo, options.smallest_face)
        starts, odds = on_host(_search(graph, small, faces=options.max_faces))
        return distinct_faces(
            fit_from(graph, photo, take(starts, index), odds[index])
            for index in np.flatnonzero(odds > _HOPELESS).tolist()
        )
