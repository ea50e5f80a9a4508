"""The evaluation protocols. Split "test" reports; split "train" is the development twin."""

from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import skimage.data
import sklearn.datasets
from PIL import Image

import facepose_jax as fp
from experiments import data
from experiments.data import PointingPhoto
from experiments.training.backgrounds import training_backgrounds
from facepose_jax.core.trees import stack, take
from facepose_jax.gallery import PersonModel
from facepose_jax.io.images import Photo

FRAME = (384, 288)
Describe = Callable[[fp.Result], fp.Face]
_own_face = attrgetter("face")


class P1(NamedTuple):
    """`views` holds the galleries of one, three and all photos, each as (people, views)."""

    views: list[fp.Face]
    probes: fp.Face
    truth: np.ndarray


def p1_photos(split: str) -> tuple[list[PointingPhoto], list[PointingPhoto]]:
    """Series 1 to enrol, of everybody when reporting, and series 2 of the split to probe with."""
    enrolled = data.pointing("train", "test") if split == "test" else data.pointing("train")
    return [p for p in enrolled if p.series == 1], [
        p for p in data.pointing(split) if p.series == 2
    ]


def is_among_three(photo: PointingPhoto) -> bool:
    return photo.pitch == 0 and photo.yaw in (-45, 0, 45)


def faces_in(photos: Iterable[Photo], describe: Describe = _own_face, **options: Any) -> fp.Face:
    """Stack `describe` of each photo's result. A photo without a face has no weights."""
    faces = [describe(r) if r.status == "ok" else None for r in fp.examine(photos, **options)]
    blank = jax.tree.map(np.zeros_like, next(face for face in faces if face is not None))
    return stack(blank if face is None else face for face in faces)


def p1_faces(split: str, describe: Describe = _own_face, **options: Any) -> P1:
    """P1's photos as faces. `options` are those of `examine`."""
    enrolled, probes = p1_photos(split)
    names = sorted({photo.person for photo in enrolled})
    faces = faces_in([photo.path for photo in enrolled + probes], describe, **options)
    three = np.array(list(map(is_among_three, enrolled)))
    choices = three & [photo.yaw == 0 for photo in enrolled], three, np.ones_like(three)
    return P1(
        [take(faces, np.flatnonzero(chosen).reshape(len(names), -1)) for chosen in choices],
        take(faces, slice(len(enrolled), None)),
        np.array([names.index(photo.person) for photo in probes]),
    )


@jax.jit
def _scores(kind: PersonModel, views: fp.Face, probes: fp.Face) -> jax.Array:
    return fp.gallery.score(fp.gallery.enroll(kind, views), probes)


def match(kind: PersonModel, views: fp.Face, probes: fp.Face) -> np.ndarray:
    """Enrol and score. A probe without a face gets no scores."""
    return np.where(probes.weights.any(axis=1)[:, None], _scores(kind, views, probes), -np.inf)


def link_folder(photos: Sequence[PointingPhoto], folder: Path) -> None:
    """Lay photos out as `folder/<person>/<photo>`."""
    for photo in photos:
        (folder / photo.person).mkdir(parents=True, exist_ok=True)
        (folder / photo.person / photo.path.name).symlink_to(photo.path.resolve())


def backgrounds(split: str, count: int = 30) -> list[Image.Image]:
    if split == "train":
        pictures = list(training_backgrounds(300)[:: 300 // count])
    else:
        pictures = [getattr(skimage.data, name)() for name in ("coffee", "rocket", "page", "brick")]
        pictures += [
            skimage.data.stereo_motorcycle()[0],
            sklearn.datasets.load_sample_image("china.jpg"),
        ]
    return [Image.fromarray(picture).convert("RGB").resize(FRAME) for picture in pictures]


def small_probes(photos: Sequence[PointingPhoto], split: str) -> list[Image.Image]:
    """P1-small: each photo at 0.4 of its size, at a seeded place on a background."""
    rng, scenes, probes = np.random.default_rng(0), backgrounds(split), []
    for photo in photos:
        small = Image.open(photo.path).resize([round(0.4 * side) for side in FRAME])
        probe = scenes[rng.integers(len(scenes))].copy()
        probe.paste(
            small, [rng.integers(a - b + 1) for a, b in zip(FRAME, small.size, strict=True)]
        )
        probes.append(probe)
    return probes


def cubic_correction(estimated: np.ndarray, nominal: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Map `new` (yaw, pitch) to nominal angles, by one cubic per angle fitted on the other two."""
    fits = [
        np.polynomial.Polynomial.fit(x, y, 3) for x, y in zip(estimated.T, nominal.T, strict=True)
    ]
    return np.stack([fit(x) for fit, x in zip(fits, new.T, strict=True)], axis=1)
