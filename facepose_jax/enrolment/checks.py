"""Keeps other people's faces out of a person's model, and never a right one on weak evidence."""

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import chain
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from facepose_jax.enrolment.consistency import evenly, genuine_z_scores, originals, z_scores
from facepose_jax.enrolment.updates import NewView, with_views
from facepose_jax.recognition.matcher import BATCH, OBSCURED, Matcher, Scores, ranked
from facepose_jax.recognition.roster import Roster

# The shares of strangers who would pass: for two views to be linked, for a view to be like its
# person, and for it to be taken for somebody else who is enrolled.
_LINKED, _ALIKE, _ANOTHER = 0.002, 0.01, 1e-4
# Further from a person's views than this closeness, a low score says little.
_TELLING = 0.15
# A low score is evidence only where right photos hardly ever get one: where four views in five
# stand this many deviations above strangers with their person's others. More views raise the
# scores of everyday photos too, so the bar rises with their number. Few scores need a margin.
_RELIABLE, _PER_LOG_VIEW, _CAUTION = 2.1, 0.55, 5.0
Verdict = Literal["alike", "undecided", "unlike", "another"]
Answer = TypeVar("Answer")


class Checked(NamedTuple):
    """The roster with the views that were taken, those refused, and why some are in doubt."""

    roster: Roster
    refused: list[NewView]
    doubts: dict[NewView, str]


def _by_name(views: list[NewView]) -> dict[str, list[NewView]]:
    groups = defaultdict(list)
    for view in views:
        groups[view.name].append(view)
    return groups


def _seed_views(roster: Roster, views: list[NewView]) -> list[NewView]:
    """The largest group among some of a new person's views that sure matches link together."""
    if len(views) < 3 or (impostors := roster.impostors) is None:
        return views[:1]
    some = evenly(views, BATCH)
    covered, alone = np.array([view.result.covered for view in some]), np.eye(len(some), dtype=bool)
    pairs = z_scores(roster, [view.face for view in some], covered, alone)
    links = ((pairs + pairs.T) / 2 > impostors.reached_by(_LINKED)) | alone
    groups = np.linalg.matrix_power(links, len(some))
    return [some[index] for index in np.flatnonzero(groups[groups.sum(axis=1).argmax()])]


def _other_match(matcher: Matcher, view: NewView, scores: Scores, own: int) -> int | None:
    """The other enrolled person whom this view surely matches, if any."""
    others = np.where(np.arange(len(scores)) == own, -np.inf, scores)
    for best in ranked(others, 1).tolist():
        if matcher.obstacle(view.result, best) is None:
            bar = matcher.threshold(view.result, others, best, _ANOTHER, len(scores))
            return best if others[best] >= bar else None
    return None


def _verdict(matcher: Matcher, view: NewView, scores: Scores, own: int) -> Verdict:
    assert matcher.impostors is not None
    given = matcher.conditions(view.result, [own])
    z_score = matcher.impostors.standardise(scores[own], given.terms()[0])
    if z_score >= matcher.impostors.reached_by(_LINKED) + matcher.impostors.camera:
        return "alike"
    if _other_match(matcher, view, scores, own) is not None:
        return "another"
    if z_score >= matcher.impostors.reached_by(_ALIKE):
        return "alike"
    return "unlike" if np.ravel(given.coverage)[0] > _TELLING else "undecided"


def _ask(
    question: Callable[[Matcher, NewView, Scores, int], Answer],
    roster: Roster,
    views: list[NewView],
) -> dict[NewView, Answer]:
    matcher, index = Matcher(roster), roster.indices()
    scored = zip(views, matcher.scored(view.result for view in views), strict=True)
    return {view: question(matcher, view, row, index[view.name]) for view, (_, row) in scored}


def _seeded(roster: Roster, views: list[NewView]) -> tuple[Roster, list[NewView]]:
    """Enrol each new person's first views, if possible ones that match nobody else."""
    enrolled = set(roster.names)
    newcomers = _by_name([view for view in views if view.name not in enrolled])
    seeds = {name: _seed_views(roster, own) for name, own in newcomers.items()}
    trial = with_views(roster, first := list(chain(*seeds.values())))
    suspects = {
        v.name for v, other in _ask(_other_match, trial, first).items() if other is not None
    }
    if not suspects:
        return trial, first
    others = _ask(_other_match, trial, [view for name in suspects for view in newcomers[name]])
    for name in suspects:
        unmatched = [view for view in newcomers[name] if others[view] is None]
        seeds[name] = _seed_views(roster, unmatched) or seeds[name]
    return with_views(roster, second := list(chain(*seeds.values()))), second


def _grown(roster: Roster, views: list[NewView]) -> tuple[Roster, dict[NewView, Verdict]]:
    """Enrol the views that match their person, and give the verdicts on the rest."""
    # Each round's views widen the models, so a view at a pose that they cannot judge yet waits.
    while True:
        verdicts = _ask(_verdict, roster, views)
        alike, waiting = ([v for v in views if verdicts[v] == x] for x in ("alike", "undecided"))
        if not (taken := dict.fromkeys(alike or waiting)):
            return roster, verdicts
        roster, views = with_views(roster, list(taken)), [v for v in views if v not in taken]


def _reliable(roster: Roster, people: list[int], share: float, caution: float) -> bool:
    """Whether all but this share of these people's views stand well above strangers."""
    usual, views = genuine_z_scores(roster, people)
    needed = _RELIABLE + _PER_LOG_VIEW * np.log(views)
    return len(usual) > 0 and bool(np.quantile(usual - needed, share) > caution / len(usual) ** 0.5)


def _surely_wrong(roster: Roster, verdicts: dict[NewView, Verdict]) -> list[NewView]:
    """The views that match somebody else, or stand out from photos that otherwise all match."""
    wrong = [view for view, verdict in verdicts.items() if verdict == "another"]
    unlike = [view for view, verdict in verdicts.items() if verdict == "unlike"]
    held, misfits = roster.view_counts(), Counter(view.name for view in verdicts)
    outvoted = _by_name([view for view in unlike if held[view.name] >= 2 * misfits[view.name]])
    if outvoted:
        # The other misfits are kept, so they show how low right photos may score here.
        roster = with_views(roster, [view for view in unlike if view.name not in outvoted])
        index = roster.indices()
        if _reliable(roster, list(index.values()), 0.2, _CAUTION):
            wrong += chain(
                *(own for x, own in outvoted.items() if _reliable(roster, [index[x]], 0.8, 0))
            )
    return wrong


def check_views(roster: Roster, views: list[NewView]) -> Checked:
    """Add the views, except those that very likely show somebody else. Copies count once.

    That is a view which fails to match its person while it surely matches another. Or it is one
    that scores like a stranger, though the person's other views outnumber such misfits two to one
    and right photos in this roster reliably match. Other misfits are kept, and doubted.
    """
    original_of: dict[NewView, NewView] = {}
    for own in _by_name([view for view in views if not view.result.obscured]).values():
        first = originals(roster, [view.face for view in own])
        original_of |= {view: own[index] for view, index in zip(own, first, strict=True)}
    judged = list(dict.fromkeys(original_of.values()))
    roster, seeds = _seeded(roster, judged)
    added = set(seeds)
    roster, verdicts = _grown(roster, [view for view in judged if view not in added])
    added, wrong = set(judged) - set(verdicts), set(_surely_wrong(roster, verdicts))

    doubts = dict.fromkeys(set(verdicts) - wrong, "it is unlike the person's other photos")
    for view, other in _ask(_other_match, roster, seeds).items():
        if other is not None:
            doubts[view] = f"it looks like {roster.names[other]}"
    reasons = {v: doubts.get(original_of[v]) if v in original_of else OBSCURED for v in views}
    rest = [
        view for view in views if view not in added and original_of.get(view, view) not in wrong
    ]
    refused = [view for view in views if original_of.get(view, view) in wrong]
    return Checked(with_views(roster, rest), refused, {v: x for v, x in reasons.items() if x})
