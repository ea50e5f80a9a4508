"""Renders people, enrols them from photo files and identifies views that were not enrolled."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from PIL import Image

from facepose_jax.enrolment.enroll import enroll_folder
from facepose_jax.io.folders import photos_in
from facepose_jax.io.images import open_photo
from facepose_jax.io.saving import save
from facepose_jax.plots.drawing import contact_sheet, draw_location
from facepose_jax.recognition.defaults import default_head_model
from facepose_jax.recognition.identify import identify
from facepose_jax.recognition.results import Result
from facepose_jax.synthetic import random_head, random_photo

_PEOPLE = 6
_ENROLLED = [(yaw, pitch, 0) for yaw in (-80, -48, -16, 16, 48, 80) for pitch in (-12, 12)]
_PROBED = [(-90, 0, 0), (-35, 22, 10), (3, -4, -18), (62, -20, 0)]


class Tally(NamedTuple):
    """How many probes there were, had their person ranked first, and were given that name."""

    probes: int
    first: int
    named: int


def _write_photos(folder: Path, progress: Callable[[range], Iterable[int]]) -> None:
    model, new_head = default_head_model(), jax.jit(random_head)
    shoot = jax.jit(random_photo, static_argnames="shape")
    for person in progress(range(_PEOPLE)):
        head = new_head(model, jax.random.key(person))
        for view, pose in enumerate(_ENROLLED + _PROBED):
            key = jax.random.key(100 * person + view)
            photo, _ = shoot(
                model, head, jnp.radians(jnp.array(pose)), key, shape=(256, 256), variety=0.4
            )
            part = "people" if view < len(_ENROLLED) else "probes"
            path = folder / part / f"head{person + 1}" / f"{view:02d}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            open_photo(photo, mode="RGB").save(path, quality=92)


def _tile(result: Result, path: Path) -> tuple[Image.Image, str]:
    photo = Image.open(path)
    if result.location is None:
        return photo, f"{path.parent.name}: no face"
    yaw = np.degrees(result.location.pose[0])
    caption = f"{path.parent.name} seen as {result.match or 'unknown'}, yaw {yaw:.0f}°"
    return draw_location(photo, result.location), caption


def run_demo(folder: Path, *, progress: Callable[[range], Iterable[int]] = iter) -> Tally:
    """Write photos, a gallery and `result.png` to `folder`."""
    marker = folder / "made-by-facepose-demo"
    if folder.exists() and any(folder.iterdir()) and not marker.exists():
        raise ValueError(f"{folder} holds other files; choose a new or empty folder")
    folder.mkdir(parents=True, exist_ok=True)
    marker.touch()
    _write_photos(folder, progress)
    roster = enroll_folder(folder / "people").roster
    save(folder / "gallery.facepose", roster)
    probes = photos_in(folder / "probes")
    results = list(identify(roster, probes))
    contact_sheet(list(map(_tile, results, probes)), columns=2 * len(_PROBED)).save(
        folder / "result.png"
    )
    truths = [(result, path.parent.name) for result, path in zip(results, probes, strict=True)]
    first = sum(best.name == name for result, name in truths for best in result.candidates[:1])
    return Tally(len(probes), first, sum(result.match == name for result, name in truths))
