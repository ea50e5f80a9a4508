"""Scores faces against a roster, and sets the threshold for each."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
from jaxtyping import Float, Int

from facepose_jax.core.face import Face
from facepose_jax.core.shapes import check_shape
from facepose_jax.core.trees import stack
from facepose_jax.decisions.impostors import RUNNERS_UP, Conditions, check_rate, conditions
from facepose_jax.gallery import score
from facepose_jax.implicit.coverage import closeness
from facepose_jax.recognition.results import Result
from facepose_jax.recognition.roster import Roster
from facepose_jax.runtime.compiled import kept_jit

BATCH = 16
Scores = Float[np.ndarray, " people"]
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


class Matcher:
    """A roster, ready for probes at a false-accept rate, by default the roster's own."""

    def __init__(self, roster: Roster, false_accepts: float | None = None) -> None:
        roster.check_features()
        self.roster, self.impostors = roster, roster.impostors
        self.rate = check_rate(roster.false_accepts if false_accepts is None else false_accepts)
        self._angles = list(map(view_angles(roster.views.faces).__getitem__, roster.owned()))

    def scores(self, faces: list[Face]) -> Float[np.ndarray, "faces people"]:
        """Of up to `BATCH` faces with everybody."""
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

    def conditions(self, face: Face, people: Iterable[int]) -> Conditions:
        """What a face's score with each of these people depends on, were it an impostor's."""
        own, angles = [self._angles[person] for person in people], view_angles(face)
        counts = np.array(list(map(len, own)))
        near = np.maximum.reduceat(closeness(np.concatenate(own), angles), counts.cumsum() - counts)
        return conditions(near, angles[0], counts)

    def threshold(self, face: Face, scores: Scores, person: int, share: float) -> float | None:
        """The score with this person that such a `share` of impostors reach, if that is known."""
        if self.impostors is None:
            return None
        best = ranked(scores, RUNNERS_UP + 1)
        people = [person, *best[best != person][:RUNNERS_UP]]
        given = self.conditions(face, people)
        runners_up = self.impostors.standardise(scores[people], given)[1:]
        return self.impostors.threshold(share, given[0], runners_up, len(scores) - 1)
