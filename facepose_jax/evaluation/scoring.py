"""Scores labelled photos against a roster."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from facepose_jax.enrolment.provenance import enrolled_contents, stamp_all
from facepose_jax.recognition.identify import identified
from facepose_jax.recognition.labelled import People, Progress, examine_labelled, labelled_set
from facepose_jax.recognition.matcher import checked_matcher
from facepose_jax.recognition.results import Result
from facepose_jax.recognition.roster import Roster


class Evaluation(NamedTuple):
    """What `evaluate_folder` found. `scores` and `truth` are what `metrics` takes.

    Attributes:
        probes: each photo, or keyframe of a video, as `identify` answers it but without
            its features.
        scores: with each enrolled person; -inf for a probe without a face, or unreadable.
        truth: the index in `names` of each probe's person.
        names: the enrolled people, then the folder's strangers.
        enrolled_files: left out, since the roster holds these very photos.
        loose: left out, since they lie in no person's folder.
    """

    probes: list[Result]
    scores: Float[np.ndarray, "probes people"]
    truth: Int[np.ndarray, " probes"]
    names: tuple[str, ...]
    enrolled_files: list[Path | str]
    loose: list[Path]


def evaluate_folder(
    roster: Roster,
    folder: People,
    *,
    false_accepts: float | None = None,
    smallest_face: float | None = None,
    progress: Progress = iter,
) -> Evaluation:
    """Score labelled photos against a roster, for `metrics` and `write_report`.

    Args:
        roster: the enrolled people.
        folder: labelled photos, as for `enroll`. Names that are not enrolled are strangers.
        false_accepts: as in `identify`.
        smallest_face: as in `examine`.
        progress: as in `enroll`.

    Returns:
        Each probe's scores, true person and answer. Photos that are enrolled are left out.

    Raises:
        ValueError: if there is no new photo of an enrolled person.

    Examples:
        >>> done = fp.evaluate_folder(fp.enroll_folder("people").roster, {"bo": ["who.jpg"]})
        >>> fp.metrics.rank_error(done.scores, done.truth).errors
        0
    """
    matcher, people = checked_matcher(roster, false_accepts), labelled_set(folder)
    held, (stamped, _) = enrolled_contents(roster.views), stamp_all(people)
    known = {id(photo): photo for photo, stamp in stamped if stamp.content in held}
    todo = [photo for photo in people.photos if id(photo) not in known]
    if not {photo.name for photo in todo} & set(roster.names):
        cause = f"; {len(known)} are themselves enrolled" if known else ""
        where = people.folder or "the mapping"
        raise ValueError(f"{where} has no new photo under the name of an enrolled person{cause}")

    examined = list(examine_labelled(todo, roster.recognizer, smallest_face, progress))
    names, results = [todo[index].name for index, _ in examined], [r for _, r in examined]
    enrolled = [x.source if isinstance(x.source, Path) else str(x.label) for x in known.values()]
    index = roster.indices()
    truth = np.array([index.setdefault(name, len(index)) for name in names])
    scored = list(matcher.scored(results))
    probes = [replace(identified(matcher, *both, top=1), face=None) for both in scored]
    scores = np.stack([row for _, row in scored])
    return Evaluation(probes, scores, truth, tuple(index), enrolled, people.loose)
