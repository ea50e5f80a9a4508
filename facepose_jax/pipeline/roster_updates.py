"""Starts a roster, adds views to it, and takes views and people out of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import jax
import numpy as np

from facepose_jax import gallery
from facepose_jax.core.face import Face
from facepose_jax.core.trees import concatenate, stack, take
from facepose_jax.io.folders import canonical
from facepose_jax.pipeline.compiled import kept_jit
from facepose_jax.pipeline.ledger import Stamp
from facepose_jax.pipeline.recognizer import ModelName, Recognizer, Roster, Views
from facepose_jax.pipeline.results import Result

_PEOPLE_PER_FIT, _VIEWS_PER_FIT = 8, (4, 16, 96)
_enroll = kept_jit(gallery.enroll)


@dataclass(frozen=True, eq=False)
class NewView:
    """A face that is to be enrolled under a name, with the result and the file it came from."""

    name: str
    face: Face
    result: Result
    stamp: Stamp


def _bucket(count: int, least: int) -> int:
    """`count` rounded up to `least`, and past that by at most a half, so that few shapes occur."""
    step = max(least, 2 ** (count.bit_length() - 2) if count > 3 else 1)
    return max(1, -(-count // step)) * step


def _chosen(people: gallery.Gallery, rows: np.ndarray) -> gallery.Gallery:
    """These people and some empty places, so that a search seldom compiles anew."""
    own = gallery.select(jax.device_get(people), rows)
    return jax.device_put(gallery.reserve(own, _bucket(len(rows), 16)))


def _fit(kind: gallery.PersonModel, faces: Face, owned: Sequence[np.ndarray]) -> gallery.Gallery:
    """A few people, each from the faces at their own indices."""
    most = max(map(len, owned), default=0)
    # Compiling one more shape takes longer than fitting much padding, but templates would keep it.
    coarse = () if isinstance(kind, gallery.Templates) else _VIEWS_PER_FIT
    length = next((length for length in coarse if most <= length), _bucket(most, 4))
    index = np.full((_PEOPLE_PER_FIT, length), -1)
    for row, own in zip(index, owned, strict=False):
        row[: len(own)] = own
    padded: Face = take(faces, index)
    fitted = _enroll(kind, replace(padded, weights=padded.weights * (index >= 0)[..., None]))
    return gallery.select(jax.device_get(fitted), np.arange(len(owned)))


def _refitted(roster: Roster, people: Iterable[int]) -> Roster:
    """With these people's models made anew. Similar numbers of views are padded together."""
    owned, parts = roster.owned(), []
    order = sorted(people, key=lambda person: len(owned[person]))
    for start in range(0, len(order), _PEOPLE_PER_FIT):
        group = [owned[person] for person in order[start : start + _PEOPLE_PER_FIT]]
        parts.append(_fit(roster.kind, roster.views.faces, group))
    rows = np.arange(len(roster.names))
    rows[order] = len(roster.gallery) + np.arange(len(order))
    return replace(
        roster, gallery=_chosen(gallery.join(jax.device_get(roster.gallery), *parts), rows)
    )


def _as_views(new: Sequence[NewView], owners: Iterable[int]) -> Views:
    return stack(
        Views(view.face, np.array(owner, np.int32), view.stamp.as_array())
        for view, owner in zip(new, owners, strict=True)
    )


def empty_roster(recognizer: Recognizer, model: ModelName, like: NewView) -> Roster:
    """A roster of nobody, for views `like` this one."""
    views = _as_views([like], [0])
    nobody = _fit(recognizer.kind(model), views.faces, [])
    return Roster(recognizer, nobody, take(views, slice(0)), (), model)


def with_model(roster: Roster, model: ModelName) -> Roster:
    """Everybody refitted as another kind of model, whose scores the calibration would not suit."""
    if model == roster.model:
        return roster
    roster = replace(roster, model=model, calibration=None)
    blank = jax.tree.map(lambda x: np.zeros((1, *x.shape[1:]), x.dtype), roster.views.faces)
    nobody = _fit(roster.kind, blank, [])
    return _refitted(replace(roster, gallery=nobody), range(len(roster.names)))


def with_views(roster: Roster, new: Sequence[NewView]) -> Roster:
    """Add views, and new people for new names. Only the people concerned are refitted."""
    if not new:
        return roster
    index = {name: person for person, name in enumerate(roster.names)}
    owners = [index.setdefault(view.name, len(index)) for view in new]
    views = concatenate([roster.views, _as_views(new, owners)])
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
    """The roster with nothing left of these people.

    Raises:
        ValueError: if one of them is not enrolled.
    """
    leaving = {canonical(name) for name in ([names] if isinstance(names, str) else names)}
    if unknown := sorted(leaving - set(roster.names)):
        raise ValueError(f"not enrolled: {', '.join(unknown)}")
    stays = np.array([name not in leaving for name in roster.names], bool)
    views: Views = take(roster.views, stays[np.asarray(roster.views.owner)])
    return replace(
        roster,
        gallery=_chosen(roster.gallery, np.flatnonzero(stays)),
        views=replace(views, owner=(np.cumsum(stays, dtype=np.int32) - 1)[views.owner]),
        names=tuple(name for name in roster.names if name not in leaving),
    )
