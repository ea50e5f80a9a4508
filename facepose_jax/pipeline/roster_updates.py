"""Adds views to a roster, and takes people out of one."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import jax
import numpy as np

from facepose_jax import gallery
from facepose_jax.core.face import Face
from facepose_jax.core.trees import concatenate, stack, take
from facepose_jax.io.folders import canonical
from facepose_jax.pipeline.compiled import kept_jit
from facepose_jax.pipeline.recognizer import ModelName, Recognizer, Roster, Views

_PEOPLE_PER_FIT = 8
_enroll = kept_jit(gallery.enroll)


def _bucket(count: int, least: int) -> int:
    """`count` rounded up to `least`, and past that by at most a half, so that few shapes occur."""
    step = max(least, 2 ** (count.bit_length() - 2) if count > 3 else 1)
    return max(1, -(-count // step)) * step


def _chosen(people: gallery.Gallery, rows: np.ndarray) -> gallery.Gallery:
    """These people and some empty places, so that a search seldom compiles anew."""
    own = gallery.select(jax.device_get(people), rows)
    return jax.device_put(gallery.reserve(own, _bucket(len(rows), 16)))


def _fit(kind: gallery.Kind, views: Views, people: Sequence[int]) -> tuple[list[int], list]:
    """Galleries of these people, and their order. Similar numbers of views are padded together."""
    faces, owner = jax.device_get((views.faces, views.owner))
    by_owner = np.split(np.argsort(owner, kind="stable"), np.cumsum(np.bincount(owner)))
    order, parts = sorted(people, key=lambda person: len(by_owner[person])), []
    for start in range(0, len(order), _PEOPLE_PER_FIT):
        group = [by_owner[person] for person in order[start : start + _PEOPLE_PER_FIT]]
        index = np.full((_PEOPLE_PER_FIT, _bucket(len(group[-1]), 4)), -1)
        for row, own in zip(index, group, strict=False):
            row[: len(own)] = own
        padded: Face = take(faces, index)
        fitted = _enroll(kind, replace(padded, weights=padded.weights * (index >= 0)[..., None]))
        parts.append(gallery.select(jax.device_get(fitted), np.arange(len(group))))
    return order, parts


def with_views(
    old: Roster | None,
    new: list[Views],
    outdated: list[int],
    recognizer: Recognizer,
    names: tuple[str, ...],
    model: ModelName,
) -> Roster:
    """Put `new` views in the place of `outdated` ones, and refit only the people concerned."""
    parts = [stack(new)] if new else []
    if old is not None:
        parts.insert(0, take(old.views, np.delete(np.arange(len(old.views.owner)), outdated)))
    views = concatenate(parts)

    if old is not None and model == old.model:
        order, fitted = _fit(recognizer.kind(model), views, sorted({int(v.owner) for v in new}))
        order, fitted = [*range(len(old.gallery)), *order], [jax.device_get(old.gallery), *fitted]
    else:
        order, fitted = _fit(recognizer.kind(model), views, range(len(names)))
    latest = {person: row for row, person in enumerate(order)}
    rows = np.array([latest[person] for person in range(len(names))], int)
    return Roster(recognizer, _chosen(gallery.join(*fitted), rows), views, names, model)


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
