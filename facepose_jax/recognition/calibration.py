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
# Tukey's fence, in interquartile ranges. If over this share of pairs lie beyond, they are a tail.
_FAR_OUT, _MOST_MISLABELLED = 3, 0.05
_MOST_VIEWS, _MOST_MODELS = 2000, 1000


def _without_mislabelled(
    scores: np.ndarray, labels: np.ndarray, names: np.ndarray, report: Report
) -> np.ndarray:
    """NaN for two people if their best score together is far above that of other pairs.

    One misfiled photo would otherwise set the threshold for everybody.
    """
    groups = np.unique(labels)
    best = np.array([np.fmax.reduce(scores[labels == label], axis=0) for label in groups])
    low, high = np.nanquantile(best, [0.25, 0.75])
    suspects = np.argwhere(best > high + _FAR_OUT * (high - low))
    if len(suspects) > _MOST_MISLABELLED * np.isfinite(best).sum():
        return scores
    for first, second in sorted({tuple(sorted((groups[i], names[j]))) for i, j in suspects}):
        report(f"{first} and {second} look like one person; check their photos for a misfiled one")
        both = [first, second]
        scores = np.where(np.outer(np.isin(labels, both), np.isin(names, both)), np.nan, scores)
    return scores


def _impostor_sample(roster: Roster, probes: Probes, fewest: int, report: Report) -> Sample:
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
            f"enrolled, such as {enrolled} enrolled people or {fewest} strangers; got {pairs} "
            f"from {len(seen)} usable faces of {len(probes)}"
        )
    labels, results = np.array([name for name, _ in seen], object), [result for _, result in seen]
    scores = np.array([row[people] for _, row in matcher.scored(results)])
    scores = np.where((labels[:, None] != names) & np.isfinite(scores), scores, np.nan)
    kept = ~np.isnan(_without_mislabelled(scores, labels, names, report))
    given = [
        matcher.conditions(x, people).terms()[own] for x, own in zip(results, kept, strict=True)
    ]
    return Sample(scores[kept], np.concatenate(given), pairs)


def calibrated(roster: Roster, probes: Probes, report: Report = warnings.warn) -> Roster:
    """The roster with statistics measured on these labelled results."""
    roster = replace(roster, calibration=None)
    if (usual := roster.impostors) is not None and usual.centred:
        sample = _impostor_sample(roster, probes, _FEWEST_TO_ADJUST, report)
        return replace(roster, calibration=adjusted(usual, sample))
    # Kept in the recognizer, they also serve other rosters that are made with it.
    own = {roster.model: fitted(_impostor_sample(roster, probes, _FEWEST_TO_FIT, report))}
    recognizer = roster.recognizer
    kinds, impostors = recognizer.kinds | {roster.model: roster.kind}, recognizer.impostors | own
    return replace(
        roster,
        recognizer=replace(
            recognizer, kinds=kinds, impostors=impostors, default_model=roster.model
        ),
    )


def _enrolled_views(roster: Roster) -> Probes:
    views = on_host(roster.views)
    chosen = np.random.default_rng(0).permutation(len(views.owner))[:_MOST_VIEWS]

    def probe(view: int) -> tuple[str, Result]:
        face, covered = take(views.faces, view), np.nan_to_num(views.covered[view])
        return roster.names[views.owner[view]], Result(
            face, "ok", face=face, covered=float(covered)
        )

    return list(map(probe, chosen))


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
        report: is told of each photo that is left out, and of people who seem to be mislabelled.

    Returns:
        The roster with its new thresholds, which are saved with it.

    Raises:
        ValueError: if there are too few people, or a file cannot be read.

    Examples:
        >>> fp.calibrate(fp.enroll_folder("people").roster, false_accepts=1e-3).false_accepts
        0.001
    """
    if false_accepts is not None:
        roster = replace(roster, false_accepts=check_rate(false_accepts))
    if folder is None:
        return roster if false_accepts else calibrated(roster, _enrolled_views(roster), report)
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
    return calibrated(roster, probes, report)
