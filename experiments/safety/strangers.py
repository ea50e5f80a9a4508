"""Who gets a name when some of the people are enrolled, over 20 seeded choices of them."""

from collections.abc import Iterator, Sequence

import numpy as np

import facepose_jax as fp
from experiments.benchmark import Row
from experiments.safety.sets import Labelled, examined, london, orl, pointing, roster_of
from facepose_jax.recognition.calibration import calibrated
from facepose_jax.recognition.identify import verified
from facepose_jax.recognition.matcher import Matcher

_CHOICES, _TARGET = 20, "<= 1% and >= 90%"
Probes = Sequence[tuple[str, fp.Result]]


def outcomes(roster: fp.Roster, probes: Probes) -> list[float]:
    """The shares of strangers' photos that are named, and of the others' that get their name."""
    names = np.array([name for name, _ in probes])
    given = np.array([r.match or "" for r in fp.identify(roster, [r for _, r in probes], top=1)])
    known = np.isin(names, roster.names)
    return [np.mean(given[~known] != ""), np.mean(given[known] == names[known])]


def _verified(roster: fp.Roster, probes: Probes) -> list[float]:
    """Likewise, with each photo claiming its own name and five others."""
    matcher, rng, own, others = Matcher(roster), np.random.default_rng(0), [], []
    for (name, _), both in zip(probes, matcher.scored(r for _, r in probes), strict=True):
        person = roster.names.index(name)
        wrong = rng.permutation(np.delete(np.arange(len(roster.names)), person))[:5]
        others += [verified(matcher, *both, other).match is not None for other in wrong]
        own.append(verified(matcher, *both, person).match is not None)
    return [np.mean(others), np.mean(own)]


def _choices(roster: fp.Roster, count: int) -> Iterator[fp.Roster]:
    for seed in range(_CHOICES):
        yield fp.remove_people(
            roster, np.random.default_rng(seed).permutation(roster.names)[count:]
        )


def _calibrated(roster: fp.Roster, probes: Probes) -> list[float]:
    """Calibrated on the enrolled people's probes, so the strangers are new to it."""
    own = [probe for probe in probes if probe[0] in roster.names]
    return outcomes(calibrated(roster, own), probes)


def figures(roster: fp.Roster, probes: Probes) -> str:
    halves = list(_choices(roster, len(roster.names) // 2))
    parts = {
        "half": [outcomes(half, probes) for half in halves],
        "one": [outcomes(one, probes) for one in _choices(roster, 1)],
        "verify": [_verified(roster, probes)],
    }
    if len(halves[0].names) >= 5:
        parts["half, calibrated"] = [_calibrated(half, probes) for half in halves]
    return "; ".join(
        "{} {:.2%} and {:.1%}".format(name, *np.mean(shares, axis=0))
        for name, shares in parts.items()
    )


def _protocols(split: str) -> Iterator[tuple[str, str, str, Labelled, Labelled]]:
    neutral, smiling, later = range(5), range(5, 10), pointing(split, 2)
    yield "P1", _TARGET, "piecewise", pointing(split, 1), later
    yield "London, five views", _TARGET, "piecewise", london(split, neutral), london(split, smiling)
    yield (
        "London, profile to profile",
        "",
        "piecewise",
        london(split, [0, 4]),
        london(split, [5, 9]),
    )
    yield "P1, three photos", "", "piecewise", pointing(split, 1, [-45, 0, 45]), later
    yield "P1, one photo", "", "piecewise", pointing(split, 1, [0]), later
    for model in ("piecewise", "profile"):
        for name, views in ("three-quarter", [6, 8]), ("profile", [5, 9]):
            yield f"P4 {name}", "", model, london(split, [2]), london(split, views)
    for model in ("linear", "templates"):
        yield "P1", "", model, pointing(split, 1), later
        yield "London, five views", "", model, london(split, neutral), london(split, smiling)
    if split == "test":
        yield "ORL", "", "piecewise", orl(range(1, 6)), orl(range(6, 11))


def rows(split: str) -> list[Row]:
    results = []
    for title, target, model, enrolled, probes in _protocols(split):
        features = "profile" if model == "profile" else "piecewise"
        roster = roster_of(examined(enrolled, features), model)
        what = f"{title}, {model}: strangers named and right names"
        results.append(Row(what, target, figures(roster, examined(probes, features))))
    return results
