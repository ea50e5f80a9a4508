"""The forms in which photos, faces and hints may be given, reduced to one."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import zip_longest
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from facepose_jax.core.face import Face
from facepose_jax.core.trees import on_host, take
from facepose_jax.detection.fitting import Hint
from facepose_jax.graph import Location
from facepose_jax.io.folders import expand, is_folder
from facepose_jax.io.images import Photo
from facepose_jax.io.video import is_video
from facepose_jax.recognition.results import Result

Source = Photo | Face | Result
Sources = Iterable[Source] | Face | str | PathLike[str]
_ABSENT = object()


class Input(NamedTuple):
    """One photo, video, face or result, and where its faces are if the caller knows."""

    source: Source
    hints: list[Hint] | None = None


def is_single(source: object) -> bool:
    """Whether this is one path, photo, result or `Face`, and not a collection of them."""
    shape: tuple[int, ...] = getattr(source, "shape", ())
    one_array = len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)
    return one_array or isinstance(source, str | bytes | PathLike | Image.Image | Face | Result)


def unpacked(source: Source) -> list[Source]:
    """A folder's files, or a batch's faces. Anything else stands for itself."""
    if isinstance(source, Face) and source.features.ndim == 3:
        batch = on_host(source)
        return [take(batch, index) for index in range(len(source.features))]
    if is_folder(source):
        files = expand([str(source)])
        return [*files] if isinstance(source, str) else [*map(Path, files)]
    return [source]


def _hints(given: Any, rank: int) -> list[Hint] | None:
    """A photo's one hint, which has `rank` axes if it is an array, or its several, as a list."""
    if given is None:
        return None
    if isinstance(given, Mapping | Location):
        return [given]
    if np.isscalar(given):
        raise ValueError(
            "expected a list with an entry for each photo, as in boxes=[(x0, y0, x1, y1)]"
        )
    several = not len(given) or isinstance(given[0], Mapping | Location) or np.ndim(given) > rank
    return list(given) if several else [given]


def _with_hints(sources: Iterable[Source], hints: Iterable[Any], rank: int) -> Iterator[Input]:
    for source, given in zip_longest(sources, hints, fillvalue=_ABSENT):
        if source is _ABSENT or given is _ABSENT:
            raise ValueError("expected one entry of boxes or landmarks for each photo")
        if isinstance(source, Face | Result) or is_video(source) or is_folder(source):
            raise ValueError("boxes and landmarks go with photos, not folders, videos or faces")
        yield Input(source, _hints(given, rank))  # type: ignore[arg-type]


def inputs_of(
    sources: Sources, boxes: Iterable[Any] | None = None, landmarks: Iterable[Any] | None = None
) -> Iterator[Input]:
    """Each input in turn. Nothing is asked of a generator before it is needed."""
    if isinstance(sources, Face) or is_folder(sources):
        sources = [sources]  # type: ignore[list-item]
    elif is_single(sources):
        missing = isinstance(sources, str | PathLike) and not Path(sources).exists()
        cause = f"there is no folder {sources}" if missing else "expected several photos"
        raise TypeError(f"{cause}; put a single photo in a list")
    assert isinstance(sources, Iterable)
    if boxes is not None and landmarks is not None:
        raise ValueError("give boxes or landmarks, not both")
    if boxes is not None:
        return _with_hints(sources, boxes, 1)
    if landmarks is not None:
        return _with_hints(sources, landmarks, 2)
    return (Input(one) for source in sources for one in unpacked(source))
