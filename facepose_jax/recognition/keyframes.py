"""Picks, from the results for one file, the keyframes that stand for it."""

from collections.abc import Iterable
from itertools import groupby

import numpy as np

from facepose_jax.detection.tracking import SURE
from facepose_jax.recognition.results import Result

_POSE_CELL = np.radians(8)
# In one photo of a hundred, an ear or a collar passes for a face with less confidence than this.
_BYSTANDER = 0.75
# A long video will have a few frames in which something passes for a second face.
_MOST_CROWDED = 0.05


def _confidence(result: Result) -> float:
    if result.location is None:
        return float(result.face is not None)
    return float(result.location.confidence)


def keyframes(results: Iterable[Result]) -> list[Result]:
    """The surest frame for each 8° of pose, or else the one failure. A photo is one frame.

    Doubtful frames count only if there is no other, and frames with several faces never. A video
    that breaks off, or often shows several, is a failure as a whole. Memory does not grow with
    its length.
    """
    best: dict[tuple[int, ...], Result] = {}
    crowded = alone = 0
    for _, frame in groupby(results, lambda result: result.frame):
        result, *others = sorted(frame, key=_confidence, reverse=True)
        if result.error is not None:
            return [Result(result.photo, "unreadable", error=result.error)]
        if others and _confidence(others[0]) >= _BYSTANDER:
            crowded += 1
        elif result.face is not None:
            alone += 1
            cell = tuple(np.round(result.face.angles / _POSE_CELL).astype(int).tolist())
            if cell not in best or _confidence(result) > _confidence(best[cell]):
                best[cell] = result
    if crowded > _MOST_CROWDED * (crowded + alone):
        return [Result(result.photo, "several_faces")]
    bar = min(SURE, max(map(_confidence, best.values()), default=0))
    views = sorted((r for r in best.values() if _confidence(r) >= bar), key=lambda r: r.frame or 0)
    return views or [Result(result.photo, "no_face")]
