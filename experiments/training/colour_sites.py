"""Colour photos under shared cameras and covers, for the statistics of a network's scores.

A network takes far longer than Gabor jets, so these are fewer than those of `thresholds`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from PIL import Image

import facepose_jax as fp
from experiments import data
from experiments.training.cameras import CAMERAS
from experiments.training.conditions import spoiled
from experiments.training.thresholds import Site, one_photo_each
from facepose_jax.core.random import RandomStream, smooth_noise
from facepose_jax.detection.canvases import window
from facepose_jax.graph import FaceShape
from facepose_jax.graph.canvas import Canvas

_PORTRAIT = fp.features.Crop(pixels=160, span=2.0)
_COVERED_SITES, _PER_SITE = 100, 12


@jax.jit
def _spoil(shape: FaceShape, canvas: Canvas, at: fp.Location, key: Array) -> Array:
    """The portrait under the key's conditions, which tint its covers or make all of it gray."""
    stream = RandomStream(key)
    image, at = _PORTRAIT(canvas.image, canvas.location_here(at))
    gray, tint, key = stream.chance(0.3), stream.uniform(0.65, 1, 3), stream.key()
    texture = jax.nn.sigmoid(smooth_noise(stream.key(), (20, 20), image.shape[:2]))

    def channel(plane: Array) -> Array:
        return spoiled(key, shape, plane, at.placement, at.landmarks, texture)[0]

    image = jnp.moveaxis(jax.lax.map(channel, jnp.moveaxis(image * tint, 2, 0)), 0, 2) / tint
    return jnp.where(gray, fp.core.to_gray(image)[..., None], image).clip(0, 1)


def _examined(recognizer: fp.Recognizer, photos: Iterable) -> list[fp.Result]:
    """Without the pixels, which would fill the cache."""
    results = fp.examine(photos, recognizer=recognizer)
    return [r if isinstance(r.photo, Path) else replace(r, photo="") for r in results]


def _open_faces(recognizer: fp.Recognizer, **steps: int) -> list[fp.Result]:
    """Every so many photos of each named folder, if the face is plain to see."""
    folders = {name: sorted((data.root() / "open_faces" / name).iterdir()) for name in steps}
    paths = [path for name, step in steps.items() for path in folders[name][::step]]
    results = _examined(recognizer, paths)
    return [r for r in results if not r.obscured and r.location.confidence > 0.75]


def _spoiled_faces(
    recognizer: fp.Recognizer, faces: list[fp.Result], seeds: Iterable[int]
) -> list[fp.Result]:
    """Each face under its seed's conditions."""

    def photo(face: fp.Result, seed: int) -> Array:
        whole = Image.open(face.photo).convert("RGB")
        canvas = window(whole, face.location.placement, _PORTRAIT, colour=True)
        return _spoil(recognizer.graph.shape, canvas, face.location, jax.random.key(seed))

    return _examined(recognizer, map(photo, faces, seeds))


def generated_faces(recognizer: fp.Recognizer) -> list[fp.Result]:
    """Generated faces as they are, and then the same ones under random conditions."""
    bare = _open_faces(recognizer, sfhq_t2i=2, faker=2)
    spoilt = _spoiled_faces(recognizer, bare, range(10**5, 10**5 + len(bare)))
    return bare + [result for result in spoilt if not result.obscured]


def _laboratory_sites(recognizer: fp.Recognizer) -> Iterator[Site]:
    people = [data.london(person) for person in data.people("london", "train")]
    london = [_examined(recognizer, own) for own in people]
    for views in [0], [1], [2], [1, 2, 3], [0, 1, 2, 3, 4]:
        yield Site([[own[i] for i in views] for own in london], [own[5:] for own in london])
    for first, camera in enumerate(list(CAMERAS.values())[1:]):
        photos = [[own[i] for i in (2, 5, 7, 8)] for own in people[first % 2 :: 2]]
        gray = ([camera(Image.open(path).convert("L"), 225) for path in own] for own in photos)
        seen = [_examined(recognizer, own) for own in gray]
        yield Site([own[:1] for own in seen], [own[1:] for own in seen])

    photos = data.pointing("train")
    later = [photo for photo in photos if photo.series == 2][::3]
    photos = [photo for photo in photos if photo.series == 1] + later
    seen = list(zip(photos, _examined(recognizer, [x.path for x in photos]), strict=True))
    people = [
        [both for both in seen if both[0].person == x] for x in data.people("pointing04", "train")
    ]
    probes = [[result for photo, result in own if photo.series == 2] for own in people]
    for yaws, pitches in ([0], [0]), ([-45, 0, 45], [0]), (range(-90, 91), range(-30, 31)):
        enrolled = [
            [r for x, r in own if x.series == 1 and x.yaw in yaws and x.pitch in pitches]
            for own in people
        ]
        yield Site(enrolled, probes)


def colour_sites(recognizer: fp.Recognizer) -> list[tuple[Site, float]]:
    """With how much each counts. Everybody at a covered site wears the very same cover."""
    sites, rng = [(site, 1.0) for site in _laboratory_sites(recognizer)], np.random.default_rng(0)
    everyday = _open_faces(recognizer, congress=2, fairface=1)
    for some in np.array_split(rng.permutation(len(everyday)), 5):
        sites.append((one_photo_each([everyday[index] for index in some]), 3.0))
    frontal = [own[0] for own in sites[2][0].enrolled]
    for seed in range(_COVERED_SITES):
        source = frontal if seed % 2 else everyday
        some = [source[index] for index in rng.permutation(len(source))[:_PER_SITE]]
        results = _spoiled_faces(recognizer, some, [seed] * _PER_SITE)
        if len(results := [result for result in results if not result.obscured]) >= _PER_SITE / 2:
            sites.append((one_photo_each(results)._replace(covered=True), 0.15))
    return sites
