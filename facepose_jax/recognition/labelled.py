"""Photos that come with their people's names, from a folder or from a mapping."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from facepose_jax.detection import SearchOptions
from facepose_jax.io.folders import canonical, people_in
from facepose_jax.recognition.examine import Examiner
from facepose_jax.recognition.inputs import Input, Source, Sources, is_single, unpacked
from facepose_jax.recognition.keyframes import keyframes
from facepose_jax.recognition.recognizer import Recognizer
from facepose_jax.recognition.results import Result

People = str | PathLike[str] | Mapping[str, Sources | Source]
Progress = Callable[[list[Any]], Iterable[Any]]
Report = Callable[[str], object]


class Labelled(NamedTuple):
    """A photo, video or face of the person `name`. `label` stands for it where it has no path."""

    name: str
    source: Source
    label: str | None = None


class LabelledSet(NamedTuple):
    """Labelled photos.

    Attributes:
        names: everybody who is named, with photos or without.
        photos: in the order in which they were given or listed.
        folder: the folder that they were read from, if any.
        loose: its photos that lie in no person's folder.
    """

    names: list[str]
    photos: list[Labelled]
    folder: Path | None
    loose: list[Path]


def _kept(source: Source) -> Source:
    """A copy of a generator's photo, since it may next reuse the array or close the image."""
    return source.copy() if isinstance(source, np.ndarray | Image.Image) else source


def labelled_set(people: People) -> LabelledSet:
    """The photos of a folder laid out as `<name>/<photos>`, or of a mapping from names to them."""
    if isinstance(people, str | PathLike):
        listed = people_in(Path(people))
        files = [Labelled(name, path) for path, name in listed.name_of.items()]
        return LabelledSet(listed.names, files, Path(people), listed.loose)
    if (
        not isinstance(people, Mapping)
        or not people
        or not all(isinstance(name, str) and name for name in people)
    ):
        raise ValueError(
            "expected a folder, or a mapping from names, as strings, to their photos or faces"
        )
    photos = []
    for name, given in people.items():
        sources: Any = [given] if is_single(given) else given
        sources = map(_kept, sources) if isinstance(sources, Iterator) else sources
        own = (one for source in sources for one in unpacked(source))
        photos += [Labelled(canonical(name), x, f"{name}[{i}]") for i, x in enumerate(own)]
    return LabelledSet(sorted(set(map(canonical, people))), photos, None, [])


def examine_labelled(
    photos: Sequence[Labelled],
    recognizer: Recognizer,
    smallest_face: float | None,
    progress: Progress,
    *,
    alone: bool = False,
) -> Iterator[tuple[int, Result]]:
    """Each photo's result, and each video's keyframes, with its index among `photos`.

    If the person must be `alone`, a photo that shows several faces is a failure.
    """
    examiner = Examiner(recognizer, SearchOptions(1 + alone, smallest_face))
    inputs = map(Input, progress([photo.source for photo in photos]))
    for index, results in enumerate(examiner.each(inputs)):
        for result in keyframes(results):
            yield index, replace(result, label=photos[index].label)
