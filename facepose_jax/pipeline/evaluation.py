"""Scores a labelled folder against a roster."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Float, Int

from facepose_jax.gallery import score
from facepose_jax.io.folders import people_in
from facepose_jax.pipeline.batches import in_batches
from facepose_jax.pipeline.examine import examine_views
from facepose_jax.pipeline.ledger import enrolled_contents, stamp_all
from facepose_jax.pipeline.recognizer import Roster
from facepose_jax.pipeline.results import Result

_score = jax.jit(score)


class Evaluation(NamedTuple):
    """What `evaluate_folder` found. `scores` and `truth` are what `metrics` takes.

    Attributes:
        probes: each photo, or covering frame of a video, without its features.
        scores: with each enrolled person; -inf for a probe without a face, or unreadable.
        truth: the index in `names` of each probe's person.
        names: the enrolled people, then the folder's strangers.
        named: whether `identify` gives each probe the name of its best person.
        enrolled_files: left out, since the roster holds these very files.
        loose: left out, since they lie in no person's folder.
    """

    probes: list[Result]
    scores: Float[np.ndarray, "probes people"]
    truth: Int[np.ndarray, " probes"]
    names: tuple[str, ...]
    named: Bool[np.ndarray, " probes"]
    enrolled_files: list[Path]
    loose: list[Path]


def evaluate_folder(
    roster: Roster,
    folder: str | PathLike[str],
    *,
    smallest_face: float | None = None,
    progress: Callable[[list[Path]], Iterable[Path]] = iter,
) -> Evaluation:
    """Score a folder laid out as `<name>/<photos or videos>`. Other names are strangers.

    `smallest_face` and `progress` are as in `enroll_folder`.

    Raises:
        ValueError: if it has no new photo of an enrolled person.
    """
    people, loose = people_in(Path(folder))
    name_of = {path: name for name, paths in people.items() for path in paths}
    held, (stamps, _) = enrolled_contents(roster.views), stamp_all(Path(folder), name_of)
    enrolled = [path for path, stamp in stamps.items() if stamp.content in held]
    todo = sorted(name_of.keys() - enrolled)
    if not {name_of[path] for path in todo} & set(roster.names):
        cause = f"; {len(enrolled)} are themselves enrolled" if enrolled else ""
        raise ValueError(f"{folder} has no new photo under the name of an enrolled person{cause}")

    index = {name: i for i, name in enumerate(roster.names)}
    compare, nobody = partial(_score, roster.gallery), np.full(len(index), -np.inf, np.float32)
    probes, truth = [], []
    examined = examine_views(progress(todo), roster.recognizer, smallest_face)
    for results, path in zip(examined, todo, strict=True):
        probes += results
        truth += [index.setdefault(name_of[path], len(index))] * len(results)
    rows = iter(in_batches(compare, [r.face for r in probes if r.face is not None]))
    scores = np.stack(
        [nobody if probe.face is None else next(rows)[: len(nobody)] for probe in probes]
    )
    named = [
        probe.face is not None and row.max() >= roster.threshold(row.argmax(), probe.face.angles)
        for probe, row in zip(probes, scores, strict=True)
    ]
    return Evaluation(
        [replace(probe, face=None) for probe in probes],
        scores,
        np.array(truth),
        tuple(index),
        np.array(named),
        enrolled,
        loose,
    )
