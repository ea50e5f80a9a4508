"""Face detection: from a decoded photo of any size to located faces."""

from facepose_jax.detection.fitting import Detection
from facepose_jax.detection.graph_search import GraphSearch
from facepose_jax.detection.locator import Detector, Locator, SearchOptions
from facepose_jax.detection.yunet_search import YuNetSearch

__all__ = ["Detection", "Detector", "GraphSearch", "Locator", "SearchOptions", "YuNetSearch"]
