"""Folders of photos to a roster, and taking people out of one."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from facepose_jax import gallery
from facepose_jax.core.face import Face
from facepose_jax.io.folders import canonical, people_in
from facepose_jax.pipeline.examine import Result, examine
from facepose_jax.pipeline.files import default_recognizer
from facepose_jax.pipeline.recognizer import DEFAULT_MODEL, ModelName, Recognizer, Roster, Views

_PEOPLE_PER_FIT = 8
_enroll = jax.jit(gallery.enroll)


class Enrolment(NamedTuple):
    """What `enroll_folder` did.

    Attributes:
        roster: everybody who is now enrolled.
        added: how many photos were new or had changed.
        skipped: the photos that could not be read or had no face.
        missing: the people who are not enrolled because none of their photos was usable.
    """

    roster: Roster
    added: int
    skipped: list[Result]
    missing: list[str]


def _hash(data: bytes) -> np.ndarray:
    return np.frombuffer(hashlib.sha256(data).digest(), np.uint8)


def _take(tree: Any, index: Any) -> Any:
    return jax.tree.map(lambda x: np.asarray(x)[index], tree)


def _fit(kind: gallery.Kind, views: Views, people: Sequence[int]) -> tuple[list[int], list]:
    """Galleries of these people, and their order. Similar numbers of views are padded together."""
    faces, owner = jax.device_get((views.faces, views.owner))
    by_owner = np.split(np.argsort(owner, kind="stable"), np.cumsum(np.bincount(owner)))
    order, parts = sorted(people, key=lambda person: len(by_owner[person])), []
    for start in range(0, len(order), _PEOPLE_PER_FIT):
        group = [by_owner[person] for person in order[start : start + _PEOPLE_PER_FIT]]
        index = np.full((_PEOPLE_PER_FIT, -(-len(group[-1]) // 8) * 8), -1)
        for row, own in zip(index, group, strict=False):
            row[: len(own)] = own
        padded: Face = _take(faces, index)
        fitted = _enroll(kind, replace(padded, weights=padded.weights * (index >= 0)[..., None]))
        parts.append(gallery.select(jax.device_get(fitted), np.arange(len(group))))
    return order, parts


def _updated(
    old: Roster | None,
    recognizer: Recognizer,
    names: tuple[str, ...],
    new: list[Views],
    model: ModelName,
) -> Roster:
    """Merge the new views in, and refit only the people whom they concern."""
    parts = [jax.tree.map(lambda *x: np.stack(x), *new)] if new else []
    if old is not None:
        replaced = {view.key.tobytes() for view in new}
        current = np.array(
            [key.tobytes() not in replaced for key in np.asarray(old.views.key)], bool
        )
        parts.insert(0, _take(old.views, current))
    views = jax.tree.map(lambda *x: np.concatenate(x), *parts)

    if old is not None and model == old.model:
        order, fitted = _fit(recognizer.kind(model), views, sorted({int(v.owner) for v in new}))
        order, fitted = [*range(len(old.names)), *order], [old.gallery, *fitted]
    else:
        order, fitted = _fit(recognizer.kind(model), views, range(len(names)))
    latest = {person: row for row, person in enumerate(order)}
    rows = np.array([latest[person] for person in range(len(names))], int)
    return Roster(recognizer, gallery.select(gallery.join(*fitted), rows), views, names, model)


def enroll_folder(
    folder: str | PathLike[str],
    *,
    into: Roster | None = None,
    model: ModelName | None = None,
    recognizer: Recognizer | None = None,
    smallest_face: float | None = None,
    progress: Callable[[list[Path]], Iterable[Path]] = iter,
) -> Enrolment:
    """Enrol the people in a folder laid out as `<name>/<photos>`.

    Args:
        folder: where the people's folders are.
        into: a roster to update. A photo that it already holds is passed over, a changed one
            replaces its old self, and views whose photos are absent are kept.
        model: by default that of `into`, or "piecewise". Another one refits everybody.
        recognizer: for a new roster; the shipped one by default.
        smallest_face: as in `examine`.
        progress: wraps the list of photos to examine, as `tqdm` does.

    Raises:
        ValueError: if nobody at all would be enrolled.
    """
    if into is not None and recognizer is not None:
        raise ValueError("a roster keeps the recognizer that made it; pass only one of the two")
    recognizer = into.recognizer if into else recognizer or default_recognizer()
    model = model or (into.model if into else DEFAULT_MODEL)
    recognizer.kind(model)
    owners = {name: i for i, name in enumerate(into.names if into else ())}
    held = set(map(bytes, np.hstack([into.views.key, into.views.digest]))) if into else set()

    people, todo, skipped = people_in(Path(folder)), {}, []
    for name, photos in people.items():
        for path in photos:
            key = _hash(
                canonical(path.relative_to(folder).as_posix()).encode(errors="surrogatepass")
            )
            try:
                digest = _hash(path.read_bytes())
            except OSError as error:
                skipped.append(Result(path, "unreadable", error=str(error)))
                continue
            if bytes(key) + bytes(digest) not in held:
                todo[path] = name, key, digest

    new = []
    results = examine(progress(list(todo)), recognizer=recognizer, smallest_face=smallest_face)
    for result, (name, key, digest) in zip(results, todo.values(), strict=True):
        if result.face is None:
            skipped.append(result)
        else:
            new.append(
                Views(
                    result.face,
                    np.array(owners.setdefault(name, len(owners)), np.int32),
                    key,
                    digest,
                )
            )
    if not owners:
        causes = "".join(f"\n{r.photo!s}: {r.error or 'no face'}" for r in skipped[:20])
        raise ValueError(f"no usable photo of {', '.join(people)} in {folder}{causes}")

    unchanged = into is not None and not new and model == into.model
    roster = into if into and unchanged else _updated(into, recognizer, tuple(owners), new, model)
    return Enrolment(roster, len(new), skipped, [name for name in people if name not in owners])


def remove_people(roster: Roster, names: Iterable[str]) -> Roster:
    """The roster with nothing left of these people.

    Raises:
        ValueError: if one of them is not enrolled.
    """
    leaving = {canonical(name) for name in ([names] if isinstance(names, str) else names)}
    if unknown := sorted(leaving - set(roster.names)):
        raise ValueError(f"not enrolled: {', '.join(unknown)}")
    stays = np.array([name not in leaving for name in roster.names], bool)
    views: Views = _take(roster.views, stays[np.asarray(roster.views.owner)])
    return replace(
        roster,
        gallery=gallery.select(jax.device_get(roster.gallery), np.flatnonzero(stays)),
        views=replace(views, owner=(np.cumsum(stays, dtype=np.int32) - 1)[views.owner]),
        names=tuple(name for name in roster.names if name not in leaving),
    )
