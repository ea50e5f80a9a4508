"""Picks a person's own face out of a photo that shows other people too."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from facepose_jax.detection import SearchOptions
from facepose_jax.enrolment.provenance import Stamp
from facepose_jax.enrolment.updates import NewView
from facepose_jax.io.video import is_video
from facepose_jax.recognition.examine import Examiner
from facepose_jax.recognition.inputs import Input
from facepose_jax.recognition.labelled import Labelled
from facepose_jax.recognition.matcher import Matcher
from facepose_jax.recognition.results import Result
from facepose_jax.recognition.roster import Roster

_MOST_FACES = 12
# The share of photos without the person in which somebody may pass for them.
_MISTAKEN = 0.002
# In standard deviations of impostor scores.
_LEAD = 1.5


class Crowd(NamedTuple):
    """A labelled photo of several faces, and the result that says so."""

    photo: Labelled
    stamp: Stamp
    failure: Result


def _own_face(matcher: Matcher, person: int, faces: list[Result]) -> Result | None:
    """The face that is most like the person among the enrolled, and far more so than the others."""
    judged = [x for x in faces if x.face is not None and matcher.obstacle(x, person) is None]
    if (impostors := matcher.impostors) is None or not judged:
        return None
    scored = list(matcher.scored(judged))
    z_scores = [
        float(
            impostors.standardise(scores[person], matcher.conditions(result, [person]).terms()[0])
        )
        for result, scores in scored
    ]
    *_, runner_up, best = sorted([0.0, *z_scores])
    result, scores = scored[np.argmax(z_scores)]
    matches = scores[person] >= matcher.threshold(result, scores, person, _MISTAKEN, len(judged))
    clear = matches and best - runner_up >= _LEAD and scores.argmax() == person
    return result if clear else None


def own_faces(
    roster: Roster, crowds: list[Crowd], smallest_face: float | None
) -> tuple[list[NewView], list[Result]]:
    """The faces that clearly match their person's enrolled views, and the others' failures."""
    if not crowds:
        return [], []
    matcher, index = Matcher(roster), roster.indices()
    examiner = Examiner(roster.recognizer, SearchOptions(_MOST_FACES, smallest_face))
    picked, failures = [], []
    for photo, stamp, failure in crowds:
        own = None
        if photo.name in index and not is_video(photo.source):
            faces = next(examiner.each([Input(photo.source)]))
            own = _own_face(matcher, index[photo.name], list(faces))
        if own is None or own.face is None:
            failures.append(failure)
        else:
            picked.append(NewView(photo.name, own.face, replace(own, label=photo.label), stamp))
    return picked, failures
