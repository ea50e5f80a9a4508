"""Scores faces against a roster, and sets the threshold for each."""

import warnings
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from facepose_jax.core.caching import cache_by_identity
from facepose_jax.core.face import Face
from facepose_jax.core.shapes import check_shape
from facepose_jax.core.trees import on_host, stack, take
from facepose_jax.decisions.cohort import cohort_spread
from facepose_jax.decisions.conditions import Conditions
from facepose_jax.decisions.impostors import RUNNERS_UP, check_rate
from facepose_jax.gallery import score
from facepose_jax.implicit.coverage import closeness
from facepose_jax.recognition.results import MOST_COVERED, Result
from facepose_jax.recognition.roster import Roster
from facepose_jax.runtime.compiled import kept_jit

BATCH = 16
Scores = Float[np.ndarray, " people"]
UNCALIBRATED = (
    "nobody is named, since no threshold has been measured for these features and this model; "
    "run `roster = facepose_jax.calibrate(roster)` or `facepose calibrate GALLERY` once ten people "
    "are enrolled, or give either a folder of labelled photos"
)
OBSCURED = "too little of the face can be seen: it is covered, blurred or cut off"
_PERSON_OBSCURED = "too little of the face can be seen in the candidate's enrolled photos"
_BOTH_COVERED = "this face and the candidate's are both covered, for which there is no threshold"
_score = kept_jit(score)


def as_batch(faces: list[Face]) -> Face:
    """Always `BATCH` faces, so that there is one shape to compile and one way to round."""
    return stack(faces + faces[:1] * (BATCH - len(faces)))


def ranked(scores: Scores, count: int) -> Int[np.ndarray, " count"]:
    """The best people who have a score. Of equal ones, the first enrolled comes first."""
    best = np.argsort(-scores, kind="stable")[:count]
    return best[np.isfinite(scores[best])]


def view_angles(face: Face) -> Float[np.ndarray, "*batch 2"]:
    """Azimuth and elevation. Faces that come without them count as frontal."""
    angles = np.asarray(face.angles)[..., :2]
    if angles.shape[-1] == 2:
        return angles
    return np.pad(angles, [(0, 0)] * (angles.ndim - 1) + [(0, 2 - angles.shape[-1])])


class _Person(NamedTuple):
    """What a person's views mean for a threshold."""

    angles: Float[np.ndarray, "views 2"]
    least_covered: float
    most_covered: float
    spread: float
    weakness: float


class _People:
    """A roster's people, each summarised when first asked for."""

    def __init__(self, roster: Roster) -> None:
        self.impostors, self._owned = roster.impostors, roster.owned()
        self._faces, self._covered = on_host((roster.views.faces, roster.views.covered))
        self._cohort = None if self.impostors is None else on_host(self.impostors.cohort)
        self._known: dict[int, _Person] = {}

    def spread(self, faces: Face) -> float:
        return 0.0 if self._cohort is None else cohort_spread(self._cohort, faces)

    def weakness(self, faces: Face) -> float:
        return 0.0 if self.impostors is None else self.impostors.weakness(faces)

    def __getitem__(self, index: int) -> _Person:
        if index not in self._known:
            faces, covered = take((self._faces, self._covered), self._owned[index])
            least, most = float(covered.min()), float(covered.max())
            self._known[index] = _Person(
                view_angles(faces), least, most, self.spread(faces), self.weakness(faces)
            )
        return self._known[index]


_people_of = cache_by_identity(_People)


def checked_matcher(roster: Roster, false_accepts: float | None) -> "Matcher":
    """A matcher, with a warning for the caller's caller if it can name nobody."""
    if (matcher := Matcher(roster, false_accepts)).impostors is None:
        warnings.warn(UNCALIBRATED, stacklevel=3)
    return matcher


class Matcher:
    """A roster, ready for probes at a false-accept rate, by default the roster's own."""

    def __init__(self, roster: Roster, false_accepts: float | None = None) -> None:
        if not isinstance(roster, Roster):
            raise TypeError(
                f"expected a Roster, such as an enrolment's `roster`; got {type(roster)}"
            )
        roster.check_features()
        self.roster, self._people = roster, _people_of(roster)
        self.impostors = self._people.impostors
        self.rate = check_rate(roster.false_accepts if false_accepts is None else false_accepts)

    def scores(self, faces: list[Face]) -> Float[np.ndarray, "faces people"]:
        """Score up to `BATCH` faces against everybody."""
        enrolled = self.roster.views.faces
        for face in faces:
            if face.features.shape != enrolled.features.shape[1:]:
                check_shape("a face's features", face.features, enrolled.features.shape[1:])
        scores = np.asarray(_score(self.roster.gallery, as_batch(faces)))
        return scores[: len(faces), : len(self.roster.names)]

    def scored(self, results: Iterable[Result]) -> Iterator[tuple[Result, Scores]]:
        """Each result with everybody's score, which is -inf if it has no face."""
        results, nobody = iter(results), np.full(len(self.roster.names), -np.inf, np.float32)
        while part := list(islice(results, BATCH)):
            faces = [result.face for result in part if result.face is not None]
            rows = iter(self.scores(faces) if faces else ())
            for result in part:
                yield result, nobody if result.face is None else next(rows)

    def conditions(self, result: Result, people: Iterable[int]) -> Conditions:
        """What a face's score with each of these people depends on, were it an impostor's."""
        assert result.face is not None
        summaries = (self._people[person] for person in people)
        own, _, covered, spreads, weaknesses = zip(*summaries, strict=True)
        counts, angles = np.array(list(map(len, own))), view_angles(result.face)
        near = np.maximum.reduceat(closeness(np.concatenate(own), angles), counts.cumsum() - counts)
        return Conditions(
            near, angles[0], counts, result.covered, np.array(covered),
            self._people.spread(result.face), np.array(spreads),
            self._people.weakness(result.face), np.array(weaknesses),
        )  # fmt: skip

    def obstacle(self, result: Result, person: int) -> str | None:
        """Why no threshold can be set for this face and person, if none can."""
        if self.impostors is None:
            return UNCALIBRATED
        if result.obscured:
            return OBSCURED
        if self._people[person].least_covered > MOST_COVERED:
            return _PERSON_OBSCURED
        if not self.impostors.knows_covers and self.conditions(result, [person]).both_covered > 0.5:
            return _BOTH_COVERED
        if (
            min(result.covered, self._people[person].most_covered)
            > self.impostors.most_shared_cover
        ):
            return _BOTH_COVERED
        return None

    def threshold(
        self, result: Result, scores: Scores, person: int, rate: float, chances: int = 1
    ) -> float:
        """The score with this person that strangers reach at this `rate` in so many `chances`."""
        assert self.impostors is not None
        best = ranked(scores, RUNNERS_UP + 1)
        people = [person, *best[best != person][:RUNNERS_UP].tolist()]
        given = self.conditions(result, people).terms()
        runners_up = self.impostors.standardise(scores[people], given)[1:]
        return self.impostors.threshold(rate, chances, given[0], runners_up, len(scores) - 1)
