"""Fits a roster's thresholds to its owner's own photos."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from facepose_jax.io.folders import people_in
from facepose_jax.pipeline.examine import Progress, labelled_views
from facepose_jax.pipeline.impostors import Impostors, check_rate, left_over
from facepose_jax.pipeline.judge import Judge
from facepose_jax.pipeline.recognizer import Roster
from facepose_jax.pipeline.results import Result

_FEWEST_PAIRS = 20
# The estimates are raised by this many standard errors, so that few people err on the safe side.
_CAUTION = 1.3


def fit_calibration(roster: Roster, probes: Iterable[tuple[str, Result]]) -> Impostors:
    """The recognizer's statistics, moved and stretched to these people's scores with others."""
    judge = Judge(roster := replace(roster, calibration=None))
    seen = [(name, result) for name, result in probes if result.face is not None]
    names, usual = np.array(roster.names, str), roster.impostors
    pairs = sum(int(np.sum(names != name)) for name in {name for name, _ in seen})
    if pairs < _FEWEST_PAIRS:
        raise ValueError(
            f"calibrating takes {_FEWEST_PAIRS} pairs of a photographed person and another who is "
            f"enrolled, such as five enrolled people or twenty strangers; got {pairs}"
        )
    values, pairings = [], []
    for (name, _), (result, scores) in zip(seen, judge.scored(r for _, r in seen), strict=True):
        assert result.face is not None
        given, wrong = judge.conditions(result.face, range(len(names))), names != name
        values.append(usual.standardise(scores, given)[wrong])
        pairings.append(given[wrong])
    # A shared camera shows most in pairs at like poses.
    standard, given = np.concatenate(values), np.concatenate(pairings)
    weights = given[:, 1]
    shift = np.average(standard, weights=weights)
    spread = np.sqrt(np.average((standard - shift) ** 2, weights=weights))
    tail = np.quantile(standard - shift, 0.99, weights=weights, method="inverted_cdf")
    # Two enrolled people make the same pair both ways round.
    doubt = _CAUTION / np.sqrt(pairs / 2)
    scale = max(spread, tail / usual.reached_by(0.01)) * (1 + doubt / np.sqrt(2))
    if not scale > 0.1:
        raise ValueError("the photos all score alike; are they of different people?")
    scale /= left_over(shift * np.average(given @ usual.spread, weights=weights))
    spreads = tuple((scale * np.array(usual.spread)).tolist())
    return replace(usual, spread=spreads, camera=float(shift / scale + doubt))


def calibrate(
    roster: Roster,
    folder: str | PathLike[str] | None = None,
    *,
    false_accepts: float | None = None,
    smallest_face: float | None = None,
    progress: Progress = iter,
    report: Callable[[str], object] = warnings.warn,
) -> Roster:
    """The roster with thresholds for your own cameras, or for another rate, or both.

    Args:
        roster: what to calibrate.
        folder: laid out as `<name>/<photos or videos>`, of enrolled people or strangers, and
            taken as the probes will be. Nobody enrolled may be there under another name.
        false_accepts: the share of strangers' faces that may get a name from now on.
        smallest_face: as in `examine`.
        progress: as in `enroll_folder`.
        report: is told of each file that is left out.

    Raises:
        ValueError: if the folder has too few people, or a file that cannot be read.
    """
    if folder is None and false_accepts is None:
        raise ValueError("give a folder of photos, a false-accept rate, or both")
    if false_accepts is not None:
        roster = replace(roster, false_accepts=check_rate(false_accepts))
    if folder is None:
        return roster
    people = people_in(Path(folder))
    probes = list(
        labelled_views(people.name_of, roster.recognizer, smallest_face, progress, alone=True)
    )
    if broken := [result for _, result in probes if result.error is not None]:
        raise ValueError("\n".join(map(Result.complaint, broken[:20])))
    unused = [result for _, result in probes if result.face is None]
    for result in unused + [Result(path, "loose") for path in people.loose]:
        report(result.complaint())
    return replace(roster, calibration=fit_calibration(roster, probes))
