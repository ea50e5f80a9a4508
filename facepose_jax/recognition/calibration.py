"""Measures a roster's thresholds on its owner's own photos."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from facepose_jax.core.trees import on_host, take
from facepose_jax.decisions.fitting import Sample, adjusted, fitted
from facepose_jax.decisions.impostors import check_rate
from facepose_jax.recognition.labelled import (
    People,
    Progress,
    Report,
    examine_labelled,
    labelled_set,
)
from facepose_jax.recognition.matcher import Matcher
from facepose_jax.recognition.results import Result
from facepose_jax.recognition.roster import Roster

Probes = Sequence[tuple[str, Result]]
# Ordered pairs of people: to adjust known statistics, and to fit them from nothing.
_FEWEST_TO_ADJUST, _FEWEST_TO_FIT = 20, 90
_MOST_VIEWS, _MOST_MODELS = 2000, 1000


def _impostor_sample(roster: Roster, probes: Probes, fewest: int) -> Sample:
    """The scores of labelled faces with everybody else who is enrolled."""
    matcher, rng = Matcher(roster), np.random.default_rng(0)
    people = np.sort(rng.permutation(len(roster.names))[:_MOST_MODELS])
    names = np.array(roster.names, object)[people]
    seen = [(name, result) for name, result in probes if not result.obscured]
    pairs = sum(int(np.sum(names != name)) for name in {name for name, _ in seen})
    if pairs < fewest:
        enrolled = int(np.ceil(fewest**0.5 + 0.25))
        raise ValueError(
            f"calibrating takes {fewest} pairs of a photographed person and another who is "
            f"enrolled, such as {enrolled} enrolled people or {fewest} strangers; got {pairs}"
        )
    scores, given = [], []
    for (name, _), (result, row) in zip(seen, matcher.scored(r for _, r in seen), strict=True):
        wrong = (names != name) & np.isfinite(row[people])
        scores.append(row[people][wrong])
        given.append(matcher.conditions(result, people).terms()[wrong])
    return Sample(np.concatenate(scores), np.concatenate(given), pairs)


def calibrated(roster: Roster, probes: Probes) -> Roster:
    """The roster with statistics measured on these labelled results."""
    roster = replace(roster, calibration=None)
    if (usual := roster.impostors) is not None and usual.centred:
        sample = _impostor_sample(roster, probes, _FEWEST_TO_ADJUST)
        return replace(roster, calibration=adjusted(usual, sample))
    # Kept in the recognizer, they also serve other rosters that are made with it.
    own = {roster.model: fitted(_impostor_sample(roster, probes, _FEWEST_TO_FIT))}
    recognizer = roster.recognizer
    kinds, impostors = recognizer.kinds | {roster.model: roster.kind}, recognizer.impostors | own
    return replace(roster, recognizer=replace(recognizer, kinds=kinds, impostors=impostors))


def _enrolled_views(roster: Roster) -> Probes:
    views = on_host(roster.views)
    chosen = np.random.default_rng(0).permutation(len(views.owner))[:_MOST_VIEWS]
    faces = ((views.owner[index], take(views.faces, index)) for index in chosen)
    return [(roster.names[owner], Result(face, "ok", face=face)) for owner, face in faces]


def calibrate(
    roster: Roster,
    folder: People | None = None,
    *,
    false_accepts: float | None = None,
    smallest_face: float | None = None,
    progress: Progress = iter,
    report: Report = warnings.warn,
) -> Roster:
    """Measure a roster's thresholds on your own photos, or set another false-accept rate.

    The shipped statistics are shifted and stretched to your cameras. For an extractor or a person
    model of your own they are fitted from nothing, which takes ten people.

    Args:
        roster: what to calibrate.
        folder: labelled photos, as for `enroll`, of enrolled people or strangers, and taken as the
            probes will be. Nobody enrolled may be there under another name. Without it, each
            enrolled view is scored against the other people, unless only a rate is given.
        false_accepts: the share of strangers' faces that may get a name from now on.
        smallest_face: as in `examine`.
        progress: as in `enroll`.
        report: is told of each photo that is left out.

    Returns:
        The roster with its new thresholds, which are saved with it.

    Raises:
        ValueError: if there are too few people, or a file cannot be read.

    Example:
        >>> fp.calibrate(fp.enroll_folder("people").roster, false_accepts=1e-3).false_accepts
        0.001
    """
    if false_accepts is not None:
        roster = replace(roster, false_accepts=check_rate(false_accepts))
    if folder is None:
        return roster if false_accepts else calibrated(roster, _enrolled_views(roster))
    people = labelled_set(folder)
    examined = examine_labelled(
        people.photos, roster.recognizer, smallest_face, progress, alone=True
    )
    probes = [(people.photos[index].name, result) for index, result in examined]
    if broken := [result for _, result in probes if result.error is not None]:
        raise ValueError("\n".join(map(Result.complaint, broken[:20])))
    unused = [result for _, result in probes if result.face is None]
    for result in unused + [Result(path, "loose") for path in people.loose]:
        report(result.complaint())
    return calibrated(roster, probes)
