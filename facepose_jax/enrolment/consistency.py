"""How alike one person's own photos are: which are copies, and which match each other."""

import jax
import numpy as np
from jaxtyping import Array, Float, Int

from facepose_jax import gallery
from facepose_jax.core.face import Face
from facepose_jax.core.trees import on_host, stack, take
from facepose_jax.decisions.cohort import cohort_spread, unit_vectors
from facepose_jax.decisions.conditions import Conditions, covered_share
from facepose_jax.implicit.coverage import closeness
from facepose_jax.recognition.matcher import BATCH, as_batch, view_angles
from facepose_jax.recognition.roster import Roster
from facepose_jax.runtime.compiled import kept_jit

# A photo that was saved anew or resized keeps this cosine with its original.
_COPY = 0.9
_MOST_PEOPLE = 24


@kept_jit
def _pair_scores(kind: gallery.PersonModel, faces: Face) -> Array:
    return gallery.score(gallery.enroll(kind, jax.tree.map(lambda x: x[:, None], faces)), faces)


def evenly(items: list, count: int) -> list:
    """At most `count` of them, spread over the list."""
    return items[:: max(1, -(-len(items) // count))]


def originals(roster: Roster, faces: list[Face]) -> Int[np.ndarray, " faces"]:
    """For each face, the index of the first that it is a copy of, or its own."""
    first = np.arange(len(faces))
    # Where all faces are much alike, a cosine cannot tell copies.
    if len(faces) < 2 or roster.impostors is None or not roster.impostors.centred:
        return first
    vectors = unit_vectors(stack(faces))
    for start in range(0, len(faces), 256):
        alike = vectors[start : start + 256] @ vectors.T > _COPY
        first[start : start + 256] = np.where(
            alike.any(axis=1), alike.argmax(axis=1), first[start : start + 256]
        )
    while (first != first[first]).any():
        first = first[first]
    return first


def pair_strengths(roster: Roster, faces: list[Face]) -> tuple[np.ndarray, np.ndarray]:
    """For each pair of up to `BATCH` faces: their standardised score, and their poses' nearness."""
    impostors, count = roster.impostors, len(faces)
    assert impostors is not None
    angles = view_angles(stack(faces))
    covered, spread = np.array([covered_share(face.weights) for face in faces]), np.zeros(count)
    if impostors.cohort is not None:
        spread = np.array([cohort_spread(np.asarray(impostors.cohort), face) for face in faces])
    near = closeness(angles[None], angles[:, None])
    given = Conditions(near, angles[:, :1], 1, covered[:, None], covered, spread[:, None], spread)
    scores = np.asarray(_pair_scores(roster.kind, as_batch(faces)))[:count, :count]
    strengths = impostors.standardise(scores, given.terms())
    return (strengths + strengths.T) / 2, near


def genuine_strengths(roster: Roster, people: list[int]) -> Float[np.ndarray, " views"]:
    """For some of these people's views, the mean standardised score with their person's others."""
    faces, owned, strengths = on_host(roster.views.faces), roster.owned(), [np.zeros(0)]
    for person in evenly([person for person in people if len(owned[person]) > 1], _MOST_PEOPLE):
        own = [take(faces, view) for view in evenly(owned[person].tolist(), BATCH)]
        if len(own := [own[index] for index in np.unique(originals(roster, own))]) > 1:
            pairs, near = pair_strengths(roster, own)
            strengths.append(np.average(pairs, axis=1, weights=near * (1 - np.eye(len(own)))))
    return np.concatenate(strengths)
