"""How alike one person's own photos are: which are copies, and which match each other."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from facepose_jax import gallery
from facepose_jax.core.face import Face
from facepose_jax.core.trees import on_host, stack, take
from facepose_jax.decisions.cohort import cohort_spread, unit_vectors
from facepose_jax.decisions.conditions import Conditions
from facepose_jax.implicit.coverage import closeness
from facepose_jax.recognition.matcher import BATCH, as_batch, view_angles
from facepose_jax.recognition.roster import Roster
from facepose_jax.runtime.compiled import kept_jit

# A photo that was saved anew or resized keeps this cosine with its original.
_COPY = 0.9
_MOST_PEOPLE = 24


@kept_jit
def _cross_scores(
    kind: gallery.PersonModel, faces: Face, members: Bool[Array, "models faces"]
) -> Array:
    """The scores of faces with models that are each made of some of those faces."""

    def chosen(used: Array) -> Face:
        return jax.tree.map(
            lambda x: jnp.where(jnp.expand_dims(used, range(1, x.ndim)), x, 0), faces
        )

    return gallery.score(gallery.enroll(kind, jax.vmap(chosen)(members)), faces)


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


def z_scores(
    roster: Roster,
    faces: list[Face],
    covered: np.ndarray,
    members: Bool[np.ndarray, "models faces"],
) -> Float[np.ndarray, "faces models"]:
    """Z-scores of up to `BATCH` faces against as many models, each fitted to its `members`."""
    impostors, count, batch = roster.impostors, len(faces), stack(faces)
    assert impostors is not None

    def spread(chosen: Any) -> float:
        cohort = impostors.cohort
        return 0.0 if cohort is None else cohort_spread(np.asarray(cohort), take(batch, chosen))

    angles = view_angles(batch)
    given = Conditions(
        coverage=(closeness(angles[None], angles[:, None])[:, None] * members).max(axis=2),
        azimuth=angles[:, :1],
        views=members.sum(axis=1),
        probe_covered=covered[:, None],
        person_covered=(covered * members).max(axis=1),
        probe_spread=np.array(list(map(spread, range(count))))[:, None],
        person_spread=np.array(list(map(spread, members))),
        probe_weakness=np.array(list(map(impostors.weakness, faces)))[:, None],
        person_weakness=np.array([impostors.weakness(take(batch, own)) for own in members]),
    )
    scores = _cross_scores(roster.kind, as_batch(faces), np.pad(members, (0, BATCH - count)))
    return impostors.standardise(np.asarray(scores)[:count, :count], given.terms())


def genuine_z_scores(roster: Roster, people: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Leave-one-out z-scores of some of these people's views, and each one's number of views."""
    views, owned, found = on_host(roster.views), roster.owned(), [np.zeros(0)]
    for person in evenly([person for person in people if len(owned[person]) > 1], _MOST_PEOPLE):
        own = np.array(evenly(owned[person].tolist(), BATCH))
        own = own[np.unique(originals(roster, [take(views.faces, view) for view in own]))]
        if len(own) > 1:
            faces, others = [take(views.faces, view) for view in own], ~np.eye(len(own), dtype=bool)
            found.append(
                np.diag(z_scores(roster, faces, np.nan_to_num(views.covered[own]), others))
            )
    return np.concatenate(found), np.concatenate([np.full(len(x), len(x)) for x in found])
