"""Photos to names, or to a yes or no for one name."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from facepose_jax.io.folders import canonical
from facepose_jax.io.images import Photo
from facepose_jax.pipeline.examine import examine
from facepose_jax.pipeline.judge import Judge, Scores, ranked
from facepose_jax.pipeline.recognizer import Roster
from facepose_jax.pipeline.results import Candidate, Result


def named(judge: Judge, result: Result, scores: Scores, top: int) -> Result:
    """The result with its `top` candidates, and the first as its match if it is sure enough."""
    names, best = judge.roster.names, ranked(scores, top).tolist()
    if result.face is None or not best:
        return result
    candidates = tuple(Candidate(names[person], float(scores[person])) for person in best)
    # Each enrolled person is one more chance for a stranger.
    threshold = judge.threshold(result.face, scores, best[0], judge.rate / len(names))
    match = candidates[0].name if candidates[0].score >= threshold else None
    return replace(result, match=match, candidates=candidates, threshold=threshold)


def confirmed(judge: Judge, result: Result, scores: Scores, person: int) -> Result:
    """The result with this person as its one candidate, and as its match if it is sure enough."""
    if result.face is None:
        return result
    claim = Candidate(judge.roster.names[person], float(scores[person]))
    threshold = judge.threshold(result.face, scores, person, judge.rate)
    match = claim.name if claim.score >= threshold else None
    return replace(result, match=match, candidates=(claim,), threshold=threshold)


def identify(
    roster: Roster,
    photos: Iterable[Photo],
    *,
    top: int = 5,
    false_accepts: float | None = None,
    max_faces: int = 1,
    smallest_face: float | None = None,
) -> Iterator[Result]:
    """As `examine`, with each face's `top` candidates, and its `match` unless it is a stranger.

    `false_accepts` is the share of strangers' faces that may get a name. By default it is the
    roster's: 0.01, unless `calibrate` has set another.
    """
    if top < 1:
        raise ValueError(f"top must be at least 1, got {top}")
    judge = Judge(roster, false_accepts)
    examined = examine(
        photos, recognizer=roster.recognizer, max_faces=max_faces, smallest_face=smallest_face
    )
    return (named(judge, *both, top) for both in judge.scored(examined))


def verify(
    roster: Roster,
    name: str,
    photos: Iterable[Photo],
    *,
    false_accepts: float | None = None,
    max_faces: int = 1,
    smallest_face: float | None = None,
) -> Iterator[Result]:
    """As `identify`, with `name` as the one candidate. A face is accepted if it has a `match`.

    `false_accepts` is the share of other people's faces that may be accepted.

    Raises:
        ValueError: if nobody of that name is enrolled.
    """
    if canonical(name) not in roster.names:
        raise ValueError(f"not enrolled: {name}")
    judge, person = Judge(roster, false_accepts), roster.names.index(canonical(name))
    examined = examine(
        photos, recognizer=roster.recognizer, max_faces=max_faces, smallest_face=smallest_face
    )
    return (confirmed(judge, *both, person) for both in judge.scored(examined))
