"""Keeps other people's faces out of a person's model."""

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import chain
from typing import Literal, NamedTuple, TypeVar

import jax
import numpy as np
from jaxtyping import Array

from facepose_jax import gallery
from facepose_jax.core.face import Face
from facepose_jax.decisions.impostors import conditions
from facepose_jax.enrolment.updates import NewView, with_views
from facepose_jax.implicit.coverage import closeness
from facepose_jax.recognition.matcher import BATCH, Matcher, Scores, as_batch, ranked, view_angles
from facepose_jax.recognition.roster import Roster
from facepose_jax.runtime.compiled import kept_jit

# The shares of strangers who would pass: for two views to be linked, for a view to be like its
# person, and for it to be taken for somebody else who is enrolled.
_LINKED, _ALIKE, _ANOTHER = 0.002, 0.05, 1e-4
# Further from a person's views than this closeness, a low score says little.
_TELLING = 0.45
Verdict = Literal["alike", "untold", "unlike", "another"]
Answer = TypeVar("Answer")


class Checked(NamedTuple):
    """The roster with the views that were taken, those refused, and why some are in doubt."""

    roster: Roster
    refused: list[NewView]
    doubts: dict[NewView, str]


@kept_jit
def _pair_scores(kind: gallery.PersonModel, faces: Face) -> Array:
    return gallery.score(gallery.enroll(kind, jax.tree.map(lambda x: x[:, None], faces)), faces)


def _founders(roster: Roster, views: list[NewView]) -> list[NewView]:
    """The largest group among some of a new person's views that sure matches link together."""
    if len(views) < 3:
        return views[:1]
    some = views[:: -(-len(views) // BATCH)]
    faces, impostors = as_batch([view.face for view in some]), roster.impostors
    assert impostors is not None
    angles = view_angles(faces)
    given = conditions(closeness(angles[None], angles[:, None]), angles[:, :1], 1)
    sure = impostors.standardise(np.asarray(_pair_scores(roster.kind, faces)), given)
    links = (sure + sure.T) / 2 > impostors.reached_by(_LINKED) + impostors.camera
    links = links[: len(some), : len(some)] | np.eye(len(some), dtype=bool)
    groups = np.linalg.matrix_power(links, len(some))
    return [some[index] for index in np.flatnonzero(groups[groups.sum(axis=1).argmax()])]


def _without(scores: Scores, person: int) -> Scores:
    return np.where(np.arange(len(scores)) == person, -np.inf, scores)


def _double(matcher: Matcher, view: NewView, scores: Scores) -> int | None:
    """The other enrolled person whom this view surely matches, if any."""
    others = _without(scores, matcher.roster.names.index(view.name))
    for best in ranked(others, 1).tolist():
        if others[best] >= matcher.threshold(view.face, others, best, _ANOTHER / len(scores)):
            return best
    return None


def _verdict(matcher: Matcher, view: NewView, scores: Scores) -> Verdict:
    own, double = matcher.roster.names.index(view.name), _double(matcher, view, scores)
    rivals = scores if double is None else _without(scores, double)
    if scores[own] >= matcher.threshold(view.face, rivals, own, _ALIKE):
        return "alike"
    if double is not None:
        return "another"
    return "unlike" if matcher.conditions(view.face, [own])[0, 1] > _TELLING else "untold"


def _asked(
    question: Callable[[Matcher, NewView, Scores], Answer], roster: Roster, views: list[NewView]
) -> dict[NewView, Answer]:
    matcher = Matcher(roster)
    scored = zip(views, matcher.scored(view.result for view in views), strict=True)
    return {view: question(matcher, view, scores) for view, (_, scores) in scored}


def _founded(roster: Roster, views: list[NewView]) -> tuple[Roster, list[NewView]]:
    """With each new person's founders, who if possible are not views that match somebody else."""
    enrolled, newcomers = set(roster.names), defaultdict(list)
    for view in views:
        if view.name not in enrolled:
            newcomers[view.name].append(view)
    founders = {name: _founders(roster, own) for name, own in newcomers.items()}
    trial = with_views(roster, first := list(chain(*founders.values())))
    suspects = {v.name for v, double in _asked(_double, trial, first).items() if double is not None}
    if not suspects:
        return trial, first
    for name in suspects:
        doubles = _asked(_double, trial, newcomers[name])
        founders[name] = (
            _founders(roster, [v for v in doubles if doubles[v] is None]) or founders[name]
        )
    return with_views(roster, second := list(chain(*founders.values()))), second


def check_views(roster: Roster, views: list[NewView]) -> Checked:
    """Add the views that do not plainly show somebody else.

    That is one which fails to match its person while it matches another, or while the person's
    other views cover its pose and outnumber such misfits two to one.
    """
    roster, founders = _founded(roster, views)
    taken = founders
    # Each round's views widen the models, so a view at a pose that they cannot matcher yet waits.
    while True:
        done = set(taken)
        verdicts = _asked(_verdict, roster, views := [view for view in views if view not in done])
        alike, untold = ([v for v in views if verdicts[v] == said] for said in ("alike", "untold"))
        if not (taken := alike or untold):
            break
        roster = with_views(roster, taken)

    held, misfits = roster.view_counts(), Counter(view.name for view in views)
    unlike = [v for v in views if verdicts[v] == "unlike" and held[v.name] < 2 * misfits[v.name]]
    doubts = dict.fromkeys(unlike, "it is unlike the person's other photos")
    for view, double in _asked(_double, roster, founders).items():
        if double is not None:
            doubts[view] = f"it looks like {roster.names[double]}"
    return Checked(with_views(roster, unlike), [v for v in views if v not in doubts], doubts)
