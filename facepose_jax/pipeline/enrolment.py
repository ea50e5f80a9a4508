"""Folders of photos and videos to a roster."""

from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facepose_jax.io.folders import people_in
from facepose_jax.pipeline.examine import examine_views
from facepose_jax.pipeline.files import default_recognizer
from facepose_jax.pipeline.ledger import Ledger, stamp_all
from facepose_jax.pipeline.recognizer import DEFAULT_MODEL, ModelName, Recognizer, Roster, Views
from facepose_jax.pipeline.results import Result
from facepose_jax.pipeline.roster_updates import with_views


class Enrolment(NamedTuple):
    """What `enroll_folder` did.

    Attributes:
        roster: everybody who is now enrolled.
        added: how many views are new. A photo gives one, and a video one for each 8° of pose.
        replaced: how many earlier views gave way to their changed files.
        skipped: the files that could not be read or had no face.
        missing: the people who are not enrolled because none of their photos was usable.
        loose: the photos that lie in no person's folder.
    """

    roster: Roster
    added: int
    replaced: int
    skipped: list[Result]
    missing: list[str]
    loose: list[Path]


def enroll_folder(
    folder: str | PathLike[str],
    *,
    into: Roster | None = None,
    model: ModelName | None = None,
    recognizer: Recognizer | None = None,
    smallest_face: float | None = None,
    progress: Callable[[list[Path]], Iterable[Path]] = iter,
) -> Enrolment:
    """Enrol the people in a folder laid out as `<name>/<photos or videos>`.

    Args:
        folder: where the people's folders are.
        into: a roster to update. A photo that it already holds is passed over, a changed one
            replaces its old self, and views whose photos are absent are kept.
        model: by default that of `into`, or "piecewise". Another one refits everybody, but
            "profile" has features of its own, so a roster cannot change to or from it.
        recognizer: for a new roster; the shipped one by default.
        smallest_face: as in `examine`.
        progress: wraps the list of photos to examine, as `tqdm` does.

    Raises:
        ValueError: if nobody at all would be enrolled.
    """
    if into is not None and recognizer is not None:
        raise ValueError("a roster keeps the recognizer that made it; pass only one of the two")
    model = model or (into.model if into else DEFAULT_MODEL)
    recognizer = into.recognizer if into else recognizer or default_recognizer(model)
    recognizer.kind(model)  # Refuses an unknown name before the slow part.
    owners = {name: i for i, name in enumerate(into.names if into else ())}

    people, loose = people_in(Path(folder))
    name_of = {path: name for name, photos in people.items() for path in photos}
    stamps, skipped = stamp_all(Path(folder), name_of)
    ledger = Ledger(into.views if into else None, stamps.values())
    todo = [path for path in stamps if not ledger.holds(stamps[path])]

    new, outdated = [], []
    examined = examine_views(progress(todo), recognizer, smallest_face)
    for results, path in zip(examined, todo, strict=True):
        if results[0].face is None:
            skipped += results
        else:
            owner = np.array(owners.setdefault(name_of[path], len(owners)), np.int32)
            new += [Views(r.face, owner, stamps[path].as_array()) for r in results if r.face]
            outdated += ledger.outdated_by(stamps[path])
    if not owners:
        causes = "".join(f"\n{r.photo!s}: {r.error or 'no face'}" for r in skipped[:20])
        raise ValueError(f"no usable photo of {', '.join(people)} in {folder}{causes}")

    if into is not None and not new and model == into.model:
        roster = into
    else:
        roster = with_views(into, new, outdated, recognizer, tuple(owners), model)
    missing = [name for name in people if name not in owners]
    return Enrolment(roster, len(new), len(outdated), skipped, missing, loose)
