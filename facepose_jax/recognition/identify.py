"""Open-set identification, and verification of one name."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from facepose_jax.io.folders import canonical
from facepose_jax.recognition.examine import examine
from facepose_jax.recognition.inputs import Sources
from facepose_jax.recognition.matcher import Matcher, Scores, checked_matcher, ranked
from facepose_jax.recognition.results import Candidate, Result
from facepose_jax.recognition.roster import Roster


def _decided(
    matcher: Matcher, result: Result, scores: Scores, people: list[int], chances: int
) -> Result:
    """With these people as candidates, and the first as the match if it reaches its threshold."""
    if result.face is None or not people:
        return result
    candidates = tuple(Candidate(matcher.roster.names[i], float(scores[i])) for i in people)
    if reason := matcher.obstacle(result, people[0]):
        return replace(result, candidates=candidates, reason=reason)
    threshold = matcher.threshold(result, scores, people[0], matcher.rate, chances)
    match = candidates[0].name if candidates[0].score >= threshold else None
    return replace(result, match=match, candidates=candidates, threshold=threshold)


def identified(matcher: Matcher, result: Result, scores: Scores, top: int) -> Result:
    """The result with its `top` candidates, and its match unless it is a stranger's."""
    # Each enrolled person is one more chance for a stranger.
    return _decided(matcher, result, scores, ranked(scores, top).tolist(), len(scores))


def verified(matcher: Matcher, result: Result, scores: Scores, person: int) -> Result:
    """The result with this person as its one candidate, and as its match if it is accepted."""
    return _decided(matcher, result, scores, [person], 1)


def identify(
    roster: Roster,
    photos: Sources,
    *,
    top: int = 5,
    false_accepts: float | None = None,
    max_faces: int = 1,
    smallest_face: float | None = None,
    boxes: Iterable[Any] | None = None,
    landmarks: Iterable[Any] | None = None,
) -> Iterator[Result]:
    """Name the people in photos, or say that they are strangers (open-set identification).

    Args:
        roster: the enrolled people. If it has no thresholds, it ranks them, names nobody and warns.
        photos: photos, videos, folders, faces or results, as for `examine`.
        top: how many candidates to give for each face.
        false_accepts: the share of strangers' faces that may get a name. By default it is the
            roster's: 0.01, unless `calibrate` has set another.
        max_faces: as in `examine`.
        smallest_face: as in `examine`.
        boxes: as in `examine`.
        landmarks: as in `examine`.

    Returns:
        An iterator of `examine`'s results, each face with its `candidates` and `threshold`. Its
        `match` is the first candidate's name, or None for a stranger.

    Examples:
        >>> roster = fp.enroll_folder("people").roster
        >>> (result,) = fp.identify(roster, ["who.jpg"])
        >>> result.match, [candidate.name for candidate in result.candidates]
        ('bo', ['bo', 'ada'])
    """
    if top < 1:
        raise ValueError(f"top must be at least 1, got {top}")
    matcher = checked_matcher(roster, false_accepts)
    examined = examine(
        photos, recognizer=roster.recognizer, max_faces=max_faces, smallest_face=smallest_face,
        boxes=boxes, landmarks=landmarks,
    )  # fmt: skip
    return (identified(matcher, *both, top) for both in matcher.scored(examined))


def verify(
    roster: Roster,
    name: str,
    photos: Sources,
    *,
    false_accepts: float | None = None,
    max_faces: int = 1,
    smallest_face: float | None = None,
    boxes: Iterable[Any] | None = None,
    landmarks: Iterable[Any] | None = None,
) -> Iterator[Result]:
    """Say whether photos show one enrolled person (verification).

    Args:
        roster: the enrolled people.
        name: the person whom the photos should show.
        photos: as for `identify`.
        false_accepts: the share of other people's faces that may be accepted; by default the
            roster's.
        max_faces: as in `examine`.
        smallest_face: as in `examine`.
        boxes: as in `examine`.
        landmarks: as in `examine`.

    Returns:
        An iterator of results with `name` as the one candidate. Those accepted have it as `match`.

    Raises:
        ValueError: if nobody of that name is enrolled.

    Examples:
        >>> roster = fp.enroll_folder("people").roster
        >>> [next(fp.verify(roster, name, ["who.jpg"])).match for name in ("ada", "bo")]
        [None, 'bo']
    """
    if canonical(name) not in roster.names:
        raise ValueError(f"not enrolled: {name}")
    matcher, person = checked_matcher(roster, false_accepts), roster.names.index(canonical(name))
    examined = examine(
        photos, recognizer=roster.recognizer, max_faces=max_faces, smallest_face=smallest_face,
        boxes=boxes, landmarks=landmarks,
    )  # fmt: skip
    return (verified(matcher, *both, person) for both in matcher.scored(examined))
