"""Folders of photos and videos to a roster."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from facepose_jax.io.folders import people_in
from facepose_jax.pipeline.examine import Progress, labelled_views
from facepose_jax.pipeline.files import default_recognizer
from facepose_jax.pipeline.ledger import Ledger, stamp_all
from facepose_jax.pipeline.recognizer import DEFAULT_MODEL, ModelName, Recognizer, Roster
from facepose_jax.pipeline.results import Result
from facepose_jax.pipeline.roster_updates import (
    NewView,
    empty_roster,
    with_model,
    with_views,
    without_views,
)
from facepose_jax.pipeline.screening import Screened, screen


class Enrolment(NamedTuple):
    """What `enroll_folder` did.

    Attributes:
        roster: everybody who is now enrolled.
        added: how many views are new. A photo gives one, and a video one for each 8° of pose.
        replaced: how many earlier views gave way to their changed files.
        skipped: the files and frames that were left out, each with the reason as its status.
        doubted: those that were enrolled though they are unlike their person's few others, or are
            a new person's and all look like somebody else.
    """

    roster: Roster
    added: int
    replaced: int
    skipped: list[Result]
    doubted: list[Result]


class MissingPeopleError(ValueError):
    """Some people have no usable photo.

    Attributes:
        names: those people.
        enrolment: of everybody else, or None if that is nobody.
    """

    def __init__(self, names: list[str], enrolment: Enrolment | None) -> None:
        super().__init__(names, enrolment)
        self.names, self.enrolment = names, enrolment

    def __str__(self) -> str:
        return f"no usable photo of {', '.join(self.names)}"


def enroll_folder(
    folder: str | PathLike[str],
    *,
    into: Roster | None = None,
    model: ModelName | None = None,
    recognizer: Recognizer | None = None,
    trust: bool = False,
    smallest_face: float | None = None,
    progress: Progress = iter,
    report: Callable[[str], object] = warnings.warn,
) -> Enrolment:
    """Enrol the people in a folder laid out as `<name>/<photos or videos>`.

    Args:
        folder: where the people's folders are.
        into: a roster to update. A photo that it already holds is passed over, a changed one
            replaces its old self, and views whose photos are absent are kept.
        model: by default that of `into`, or "piecewise". Another one refits everybody, but
            "profile" has features of its own, so a roster cannot change to or from it.
        recognizer: for a new roster; the shipped one by default.
        trust: take each photo's likeliest face, even if there are several or it is plainly
            somebody else's.
        smallest_face: as in `examine`.
        progress: wraps the list of photos to examine, as `tqdm` does.
        report: is told of each file that is left out or doubted.

    Raises:
        MissingPeopleError: if a person has no usable photo. It holds the others' enrolment.
    """
    if into is not None and recognizer is not None:
        raise ValueError("a roster keeps the recognizer that made it; pass only one of the two")
    model = model or (into.model if into else DEFAULT_MODEL)
    recognizer = into.recognizer if into else recognizer or default_recognizer(model)
    recognizer.kind(model)  # Refuses an unknown name before the slow part.

    people = people_in(Path(folder))
    stamps, skipped = stamp_all(Path(folder), people.name_of)
    ledger = Ledger(into, {stamp: people.name_of[path] for path, stamp in stamps.items()})
    todo = {path: people.name_of[path] for path in stamps if not ledger.holds(stamps[path])}
    new = []
    for name, result in labelled_views(todo, recognizer, smallest_face, progress, alone=not trust):
        if result.face is None:
            skipped.append(result)
        else:
            new.append(NewView(name, result.face, result, stamps[Path(str(result.photo))]))
    skipped += [Result(path, "loose") for path in people.loose]
    for result in skipped:
        report(result.complaint())
    if into is None and not new:
        raise MissingPeopleError(people.names, None)

    roster = with_model(into, model) if into else empty_roster(recognizer, model, new[0])
    # The views that are about to be replaced have no say in who their replacements show.
    trimmed = without_views(roster, outdated := ledger.outdated_by(view.stamp for view in new))
    done = Screened(with_views(trimmed, new), [], {}) if trust else screen(trimmed, new)
    refused = [replace(view.result, status="someone_else") for view in done.refused]
    for result in refused:
        report(result.complaint())
    for view, doubt in done.doubts.items():
        report(f"{view.result.source}: enrolled, but check it: {doubt}")

    left_out = set(done.refused)
    taken = [view for view in new if view not in left_out]
    if outdated:
        roster = without_views(
            with_views(roster, taken), outdated := ledger.outdated_by(view.stamp for view in taken)
        )
    else:
        roster = done.roster
    doubted = [view.result for view in done.doubts]
    enrolment = Enrolment(roster, len(taken), len(outdated), skipped + refused, doubted)
    if missing := sorted(set(people.names) - set(roster.names)):
        raise MissingPeopleError(missing, enrolment)
    return enrolment
