"""Starts a roster, adds views to it, and takes views and people out of it.

The views stay on the host, and the gallery on its device.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Int

from facepose_jax import gallery
from facepose_jax.core.face import Face
from facepose_jax.core.shapes import check_shape
from facepose_jax.core.trees import concatenate, on_host, stack, take
from facepose_jax.enrolment.provenance import Stamp
from facepose_jax.gallery import Gallery, PersonModel
from facepose_jax.io.folders import canonical
from facepose_jax.recognition.recognizer import Recognizer
from facepose_jax.recognition.results import Result
from facepose_jax.recognition.roster import Roster, Views
from facepose_jax.runtime.compiled import kept_jit

_PEOPLE_PER_FIT, _VIEWS_PER_FIT = 8, (4, 16, 96)
# A gallery's models and validity mask. Its kind stays out of jitted results, which are copies.
Rows = tuple[Any, Array]


@dataclass(frozen=True, eq=False)
class NewView:
    """A face that is to be enrolled under a name, with the result and the photo it came from."""

    name: str
    face: Face
    result: Result
    stamp: Stamp


def _bucket(count: int, least: int) -> int:
    """`count` rounded up to `least`, and past that by at most a half, so that few shapes occur."""
    step = max(least, 2 ** (count.bit_length() - 2) if count > 3 else 1)
    return max(1, -(-count // step)) * step


@kept_jit
def _enroll(kind: PersonModel, views: Face) -> Rows:
    people = gallery.enroll(kind, views)
    return people.models, people.valid


@kept_jit
def _gather(kind: PersonModel, parts: list[Rows], rows: Int[Array, " places"]) -> Rows:
    """These rows of the parts laid end to end. A row of -1 is an empty place."""
    joined = gallery.join(*(Gallery(kind, *part) for part in parts))
    return jax.tree.map(
        lambda x: x.at[rows].get(mode="fill", fill_value=0, wrap_negative_indices=False),
        (joined.models, joined.valid),
    )


def _gathered(kind: PersonModel, parts: list[Rows], rows: np.ndarray) -> Gallery:
    """With some empty places after them, so that a search seldom compiles anew."""
    places = np.full(_bucket(len(rows), 16), -1, np.int32)
    places[: len(rows)] = rows
    return Gallery(kind, *_gather(kind, parts, places))


def _fit(kind: PersonModel, faces: Face, owned: Sequence[np.ndarray]) -> Rows:
    """`_PEOPLE_PER_FIT` models, the first of them from the faces at each of these indices."""
    most = max(map(len, owned), default=0)
    # Compiling one more shape takes longer than fitting much padding, unless the padding is kept.
    coarse = () if kind.keeps_views else _VIEWS_PER_FIT
    length = next((length for length in coarse if most <= length), _bucket(most, 4))
    index = np.full((_PEOPLE_PER_FIT, length), -1)
    for row, own in zip(index, owned, strict=False):
        row[: len(own)] = own
    # Padding is all zeros, so that no model can keep anything of somebody else's view.
    padded = jax.tree.map(lambda x: np.where((index >= 0).T, x[index].T, 0).T, faces)
    return _enroll(kind, padded)


def _nobody(kind: PersonModel, like: Face) -> Gallery:
    """A gallery of empty places, for faces with the shapes of these stacked ones."""
    blank = jax.tree.map(lambda x: np.zeros((1, 4, *x.shape[1:]), x.dtype), like)
    shapes = jax.eval_shape(lambda views: gallery.enroll(kind, views).models, blank)
    models = jax.tree.map(lambda x: np.zeros((_bucket(0, 16), *x.shape[1:]), x.dtype), shapes)
    return Gallery(kind, *jax.device_put((models, np.zeros(_bucket(0, 16), bool))))


def _refitted(roster: Roster, people: Iterable[int]) -> Roster:
    """With these people's models made anew. Similar numbers of views are padded together."""
    owned, faces = roster.owned(), on_host(roster.views.faces)
    parts = [(roster.gallery.models, roster.gallery.valid)]
    order = sorted(people, key=lambda person: len(owned[person]))
    for start in range(0, len(order), _PEOPLE_PER_FIT):
        group = [owned[person] for person in order[start : start + _PEOPLE_PER_FIT]]
        parts.append(_fit(roster.kind, faces, group))
    rows = np.arange(len(roster.names))
    rows[order] = len(roster.gallery) + np.arange(len(order))
    return replace(roster, gallery=_gathered(roster.kind, parts, rows))


def _as_views(new: Sequence[NewView], owners: Iterable[int], fingerprint: str | None) -> Views:
    def one(view: NewView, owner: int) -> Views:
        numbers = (
            np.array(owner, np.int32),
            view.stamp.as_array(),
            np.array(view.result.covered, "f4"),
        )
        return Views(view.face, *numbers, fingerprint)

    return stack(map(one, new, owners))


def empty_roster(recognizer: Recognizer, model: str, like: NewView) -> Roster:
    """A roster of nobody, for views `like` this one."""
    views = _as_views([like], [0], recognizer.describer.fingerprint)
    nobody = _nobody(recognizer.kind(model), views.faces)
    return Roster(recognizer, nobody, take(views, slice(0)), (), model)


def with_model(roster: Roster, model: str) -> Roster:
    """Everybody refitted with another person model, whose scores the calibration would not suit."""
    if model == roster.model:
        return roster
    nobody = _nobody(roster.recognizer.kind(model), roster.views.faces)
    roster = replace(roster, gallery=nobody, model=model, calibration=None)
    return _refitted(roster, range(len(roster.names)))


def with_views(roster: Roster, new: Sequence[NewView]) -> Roster:
    """Add views, and new people for new names. Only the people concerned are refitted."""
    if not new:
        return roster
    for shape, view in {view.face.features.shape: view for view in new}.items():
        if shape != (usual := roster.views.faces.features.shape[1:]):
            check_shape(f"the features of {view.result.source}", view.face.features, usual)
    index = roster.indices()
    owners = [index.setdefault(view.name, len(index)) for view in new]
    views = concatenate([roster.views, _as_views(new, owners, roster.views.fingerprint)])
    return _refitted(replace(roster, views=views, names=tuple(index)), sorted(set(owners)))


def without_views(roster: Roster, rows: Sequence[int]) -> Roster:
    """Drop these views, and anybody who has no other."""
    if not rows:
        return roster
    owners = np.asarray(roster.views.owner)
    stays = ~np.isin(np.arange(len(owners)), rows)
    present = np.isin(owners, owners[stays])
    roster = remove_people(roster, {roster.names[owner] for owner in owners[~present]})
    changed = np.unique(np.asarray(roster.views.owner)[~stays[present]]).tolist()
    return _refitted(replace(roster, views=take(roster.views, stays[present])), changed)


def remove_people(roster: Roster, names: Iterable[str]) -> Roster:
    """Erase people from a roster.

    Args:
        roster: the enrolled people.
        names: those to erase, or one name.

    Returns:
        The roster with nothing left of them: no name, model or view.

    Raises:
        ValueError: if one of them is not enrolled.

    Examples:
        >>> fp.remove_people(fp.enroll_folder("people").roster, ["ada"]).names
        ('bo',)
    """
    leaving = {canonical(name) for name in ([names] if isinstance(names, str) else names)}
    if unknown := sorted(leaving - set(roster.names)):
        raise ValueError(f"not enrolled: {', '.join(unknown)}")
    stays = np.array([name not in leaving for name in roster.names], bool)
    views: Views = take(on_host(roster.views), stays[np.asarray(roster.views.owner)])
    everybody = [(roster.gallery.models, roster.gallery.valid)]
    return replace(
        roster,
        gallery=_gathered(roster.kind, everybody, np.flatnonzero(stays)),
        views=replace(views, owner=(np.cumsum(stays, dtype=np.int32) - 1)[views.owner]),
        names=tuple(name for name in roster.names if name not in leaving),
    )
