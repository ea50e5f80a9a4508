"""Scores a labelled folder against a roster."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from facepose_jax.io.folders import people_in
from facepose_jax.pipeline.examine import Progress, labelled_views
from facepose_jax.pipeline.identify import named
from facepose_jax.pipeline.judge import Judge
from facepose_jax.pipeline.ledger import enrolled_contents, stamp_all
from facepose_jax.pipeline.recognizer import Roster
from facepose_jax.pipeline.results import Result


class Evaluation(NamedTuple):
    """What `evaluate_folder` found. `scores` and `truth` are what `metrics` takes.

    Attributes:
        probes: each photo, or covering frame of a video, as `identify` answers it but without
            its features.
        scores: with each enrolled person; -inf for a probe without a face, or unreadable.
        truth: the index in `names` of each probe's person.
        names: the enrolled people, then the folder's strangers.
        enrolled_files: left out, since the roster holds these very files.
        loose: left out, since they lie in no person's folder.
    """

    probes: list[Result]
    scores: Float[np.ndarray, "probes people"]
    truth: Int[np.ndarray, " probes"]
    names: tuple[str, ...]
    enrolled_files: list[Path]
    loose: list[Path]


def evaluate_folder(
    roster: Roster,
    folder: str | PathLike[str],
    *,
    false_accepts: float | None = None,
    smallest_face: float | None = None,
    progress: Progress = iter,
) -> Evaluation:
    """Score a folder laid out as `<name>/<photos or videos>`. Other names are strangers.

    The options are as in `identify` and `enroll_folder`.

    Raises:
        ValueError: if it has no new photo of an enrolled person.
    """
    judge, people = Judge(roster, false_accepts), people_in(Path(folder))
    held, (stamps, _) = enrolled_contents(roster.views), stamp_all(Path(folder), people.name_of)
    enrolled = [path for path, stamp in stamps.items() if stamp.content in held]
    todo = {path: people.name_of[path] for path in sorted(people.name_of.keys() - enrolled)}
    if not set(todo.values()) & set(roster.names):
        cause = f"; {len(enrolled)} are themselves enrolled" if enrolled else ""
        raise ValueError(f"{folder} has no new photo under the name of an enrolled person{cause}")

    names, results = zip(
        *labelled_views(todo, roster.recognizer, smallest_face, progress), strict=True
    )
    index = {name: person for person, name in enumerate(roster.names)}
    truth = np.array([index.setdefault(name, len(index)) for name in names])
    scored = list(judge.scored(results))
    probes = [replace(named(judge, *both, top=1), face=None) for both in scored]
    scores = np.stack([row for _, row in scored])
    return Evaluation(probes, scores, truth, tuple(index), enrolled, people.loose)
