"""Scores faces against a roster, and says from which score each may be believed."""

from collections.abc import Iterable, Iterator
from itertools import islice

import jax
import numpy as np
from jaxtyping import Float, Int

from facepose_jax.core.face import Face
from facepose_jax.core.trees import stack
from facepose_jax.gallery import score
from facepose_jax.implicit.coverage import closeness
from facepose_jax.pipeline.compiled import kept_jit
from facepose_jax.pipeline.impostors import RIVALS, Conditions, check_rate, conditions
from facepose_jax.pipeline.recognizer import Roster
from facepose_jax.pipeline.results import Result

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


class Judge:
    """A roster, ready for probes at a false-accept rate, by default the roster's own."""

    def __init__(self, roster: Roster, false_accepts: float | None = None) -> None:
        self.roster = roster
        self.rate = check_rate(roster.false_accepts if false_accepts is None else false_accepts)
        self._gallery = jax.device_put(roster.gallery)
        self._angles = list(map(np.asarray(roster.views.faces.angles).__getitem__, roster.owned()))

    def scored(self, results: Iterable[Result]) -> Iterator[tuple[Result, Scores]]:
        """Each result with everybody's score, which is -inf if it has no face."""
        results, nobody = iter(results), np.full(len(self.roster.names), -np.inf, np.float32)
        while part := list(islice(results, BATCH)):
            faces = [result.face for result in part if result.face is not None]
            rows = iter(np.asarray(_score(self._gallery, as_batch(faces))) if faces else ())
            for result in part:
                yield result, nobody if result.face is None else next(rows)[: len(nobody)]

    def conditions(self, face: Face, people: Iterable[int]) -> Conditions:
        """Those of a face with each of these people."""
        own, angles = [self._angles[person] for person in people], np.asarray(face.angles)
        counts = np.array(list(map(len, own)))
        near = np.maximum.reduceat(closeness(np.concatenate(own), angles), counts.cumsum() - counts)
        return conditions(near, angles[0], counts)

    def threshold(self, face: Face, scores: Scores, person: int, share: float) -> float:
        """The score with this person that such a `share` of other people's faces reach."""
        impostors, best = self.roster.impostors, ranked(scores, RIVALS + 1)
        people = [person, *best[best != person][:RIVALS]]
        given = self.conditions(face, people)
        rivals = impostors.standardise(scores[people], given)[1:]
        return impostors.threshold(share, given[0], rivals, len(scores) - 1)
