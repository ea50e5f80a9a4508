"""Keeps other people's faces out of a person's model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import jax
import numpy as np
from jaxtyping import Array

from facepose_jax import gallery
from facepose_jax.core.face import Face
from facepose_jax.implicit.coverage import closeness
from facepose_jax.pipeline.compiled import kept_jit
from facepose_jax.pipeline.impostors import conditions
from facepose_jax.pipeline.judge import BATCH, Judge, Scores, as_batch, ranked
from facepose_jax.pipeline.recognizer import Roster
from facepose_jax.pipeline.results import Result
from facepose_jax.pipeline.roster_updates import NewView, with_views

# The shares of strangers who would pass: for two views to be linked, for a view to be like its
# person, and for it to be taken for somebody else who is enrolled.
_LINKED, _ALIKE, _ANOTHER = 0.002, 0.05, 1e-4
# Further from a person's views than this closeness, a low score says little.
_TELLING = 0.45
Verdict = Literal["alike", "untold", "unlike", "another"]


class Screened(NamedTuple):
    """The roster with the views that were taken, those refused, and those taken in doubt."""

    roster: Roster
    refused: list[Result]
    doubted: list[Result]


@kept_jit
def _pair_scores(kind: gallery.Kind, faces: Face) -> Array:
    return gallery.score(gallery.enroll(kind, jax.tree.map(lambda x: x[:, None], faces)), faces)


def _founders(roster: Roster, views: list[NewView]) -> list[NewView]:
    """The largest group among some of a new person's views that sure matches link together."""
    if len(views) < 3:
        return views[:1]
    some = views[:: -(-len(views) // BATCH)]
    faces, impostors = as_batch([view.face for view in some]), roster.impostors
    angles = np.asarray(faces.angles)
    given = conditions(closeness(angles[None], angles[:, None]), angles[:, :1], 1)
    sure = impostors.standardise(np.asarray(_pair_scores(roster.kind, faces)), given)
    links = (sure + sure.T) / 2 > impostors.reached_by(_LINKED) + impostors.camera
    links = links[: len(some), : len(some)] | np.eye(len(some), dtype=bool)
    groups = np.linalg.matrix_power(links, len(some))
    return [some[index] for index in np.flatnonzero(groups[groups.sum(axis=1).argmax()])]


def _verdict(judge: Judge, view: NewView, scores: Scores) -> Verdict:
    own, best = judge.roster.names.index(view.name), int(ranked(scores, 1)[0])
    if scores[own] >= judge.threshold(view.face, scores, own, _ALIKE):
        return "alike"
    if scores[best] >= judge.threshold(view.face, scores, best, _ANOTHER / len(scores)):
        return "another"
    return "unlike" if judge.conditions(view.face, [own])[0, 1] > _TELLING else "untold"


def _without(views: Sequence[NewView], taken: Sequence[NewView]) -> list[NewView]:
    identities = set(map(id, taken))
    return [view for view in views if id(view) not in identities]


def screen(roster: Roster, views: list[NewView]) -> Screened:
    """Add the views that do not plainly show somebody else.

    That is one which fails to match its person while it matches another, or while the person's
    other views cover its pose and outnumber such misfits two to one.
    """
    enrolled = set(roster.names)
    newcomers: dict[str, list[NewView]] = {}
    for view in views:
        if view.name not in enrolled:
            newcomers.setdefault(view.name, []).append(view)
    taken = [view for own in newcomers.values() for view in _founders(roster, own)]
    # Each round's views widen the models, so a view at a pose that they cannot judge yet waits.
    while True:
        roster, views = with_views(roster, taken), _without(views, taken)
        judge = Judge(roster)
        scored = zip(views, judge.scored(view.result for view in views), strict=True)
        verdicts = [(view, _verdict(judge, view, scores)) for view, (_, scores) in scored]
        alike, untold = ([v for v, said in verdicts if said == one] for one in ("alike", "untold"))
        if not (taken := alike or untold):
            break

    held, misfits = roster.view_counts(), Counter(view.name for view in views)
    doubted = [
        view
        for view, verdict in verdicts
        if verdict == "unlike" and held[view.name] < 2 * misfits[view.name]
    ]
    refused = [replace(view.result, status="someone_else") for view in _without(views, doubted)]
    return Screened(with_views(roster, doubted), refused, [view.result for view in doubted])
