"""From labelled photos to a roster."""

import warnings
from dataclasses import replace
from os import PathLike
from typing import Any, NamedTuple

import equinox as eqx

from facepose_jax.enrolment.bystanders import Crowd, own_faces
from facepose_jax.enrolment.checks import Checked, check_views
from facepose_jax.enrolment.provenance import Provenance, Stamp, stamp_all
from facepose_jax.enrolment.updates import (
    NewView,
    empty_roster,
    with_model,
    with_views,
    without_views,
)
from facepose_jax.recognition.defaults import default_recognizer
from facepose_jax.recognition.labelled import (
    Labelled,
    LabelledSet,
    People,
    Progress,
    Report,
    examine_labelled,
    labelled_set,
)
from facepose_jax.recognition.recognizer import DEFAULT_MODEL, Recognizer
from facepose_jax.recognition.results import Result
from facepose_jax.recognition.roster import Roster

_UNCHECKED = "no photo was checked for showing somebody else, since the gallery is not calibrated"


class Enrolment(NamedTuple):
    """What enrolment did.

    Attributes:
        roster: everybody who is now enrolled.
        added: how many views are new. A photo gives one, and a video one for each 8° of pose.
        replaced: how many earlier views gave way to their changed files.
        skipped: the files and frames that were left out, each with the reason as its status.
        doubted: those that were enrolled though they are unlike their person's others, look like
            somebody else's, or show too little of the face.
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


def _same_parts(first: Recognizer, second: Recognizer) -> bool:
    """Whether two recognizers differ at most in their thresholds."""
    a, b = ((x.graph, x.locator, x.kinds, x.describer.fingerprint) for x in (first, second))
    return first is second or bool(eqx.tree_equal(a, b))


def _parts(
    into: Roster | None, model: str | None, recognizer: Recognizer | None
) -> tuple[Recognizer, str]:
    """The recognizer and the person model to use, checked before the slow part."""
    if into is None:
        recognizer = recognizer or default_recognizer(model or DEFAULT_MODEL)
        model = model or recognizer.default_model
    else:
        into.check_features()
        if recognizer is not None and not _same_parts(recognizer, into.recognizer):
            raise ValueError("a gallery keeps the recognizer that made it, and this is another")
        recognizer, model = into.recognizer, model or into.model
    recognizer.kind(model)
    return recognizer, model


def _to_examine(
    given: LabelledSet, into: Roster | None
) -> tuple[list[tuple[Labelled, Stamp]], Provenance, list[Result]]:
    """The photos that are new, each content once a person, and those that cannot be used."""
    stamped, unreadable = stamp_all(given)
    provenance = Provenance(into, {stamp: photo.name for photo, stamp in stamped})
    new: dict[tuple[str, bytes], tuple[Labelled, Stamp]] = {}
    for photo, stamp in stamped:
        if not provenance.holds(stamp):
            new.setdefault((photo.name, stamp.content), (photo, stamp))
    return list(new.values()), provenance, unreadable + [Result(x, "loose") for x in given.loose]


def _admitted(
    roster: Roster,
    new: list[NewView],
    crowds: list[Crowd],
    provenance: Provenance,
    smallest_face: float | None,
    *,
    trust: bool,
) -> tuple[Enrolment, dict[NewView, str]]:
    """The enrolment of the views that pass the checks, and why some are in doubt."""
    # The views that are about to be replaced have no say in who their replacements show.
    others = without_views(roster, outdated := provenance.outdated_by(view.stamp for view in new))
    done = Checked(with_views(others, new), [], {}) if trust else check_views(others, new)
    picked, unpicked = own_faces(done.roster, crowds, smallest_face)
    left_out = set(done.refused)
    taken = [view for view in new if view not in left_out] + picked
    if (replaced := provenance.outdated_by(view.stamp for view in taken)) == outdated:
        roster = with_views(done.roster, picked)
    else:
        roster = without_views(with_views(roster, taken), replaced)
    skipped = unpicked + [replace(view.result, status="someone_else") for view in done.refused]
    doubted = [view.result for view in done.doubts]
    return Enrolment(roster, len(taken), len(replaced), skipped, doubted), done.doubts


def enroll(
    people: People,
    *,
    into: Roster | None = None,
    model: str | None = None,
    recognizer: Recognizer | None = None,
    trust: bool = False,
    smallest_face: float | None = None,
    progress: Progress = iter,
    report: Report = warnings.warn,
) -> Enrolment:
    """Enrol people from their photos, videos or faces.

    Args:
        people: a mapping from each name to what `examine` takes, or to a single photo or face. Or a
            folder laid out as `<name>/<photos or videos>`.
        into: a roster to update. A photo that it already holds is passed over, a changed file
            replaces its old version, and views whose photos are absent are kept.
        model: the name of a person model; by default that of `into`, or the recognizer's default.
            Another one refits everybody, but "profile" has features of its own, so a roster cannot
            change to or from it.
        recognizer: for a new roster; the shipped one by default. A roster keeps its own.
        trust: take each photo's likeliest face, without checking that it is alone or the person's.
        smallest_face: as in `examine`.
        progress: wraps the list of photos to examine, as `tqdm` does.
        report: is told of each photo that is left out or doubted.

    Returns:
        The roster, with counts of what changed and the photos that were left out.

    Raises:
        MissingPeopleError: if a person has no usable photo. It holds the others' enrolment.

    Examples:
        >>> fp.enroll({"ada": "people/ada", "bo": ["who.jpg"]}).roster.view_counts()
        {'ada': 3, 'bo': 1}
    """
    recognizer, model = _parts(into, model, recognizer)
    given = labelled_set(people)
    todo, provenance, skipped = _to_examine(given, into)
    photos, new, crowds = [photo for photo, _ in todo], [], []
    examined = examine_labelled(photos, recognizer, smallest_face, progress, alone=not trust)
    for index, result in examined:
        if result.face is not None:
            new.append(NewView(photos[index].name, result.face, result, todo[index][1]))
        elif result.status == "several_faces":
            crowds.append(Crowd(*todo[index], result))
        else:
            skipped.append(result)
    if into is None and not new:
        for result in skipped + [crowd.failure for crowd in crowds]:
            report(result.complaint())
        raise MissingPeopleError(given.names, None)

    roster = with_model(into, model) if into else empty_roster(recognizer, model, new[0])
    if unchecked := roster.impostors is None and bool(new) and not trust:
        report(_UNCHECKED)
    done, doubts = _admitted(
        roster, new, crowds, provenance, smallest_face, trust=trust or unchecked
    )
    done = done._replace(skipped=skipped + done.skipped)
    for result in done.skipped:
        report(result.complaint())
    for view, doubt in doubts.items():
        report(f"{view.result.source}: enrolled, but check it: {doubt}")
    if missing := sorted(set(given.names) - set(done.roster.names)):
        raise MissingPeopleError(missing, done)
    return done


def enroll_folder(folder: str | PathLike[str], **options: Any) -> Enrolment:
    """Enrol the people in a folder laid out as `<name>/<photos or videos>`.

    Args:
        folder: where the people's folders are.
        **options: those of `enroll`.

    Returns:
        As `enroll`.

    Examples:
        >>> fp.enroll_folder("people").roster
        <Roster of 2 people from 6 views, as piecewise models>
    """
    return enroll(folder, **options)
