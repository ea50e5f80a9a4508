"""Fits how each kind of model scores with the wrong person, on the training people."""

from collections.abc import Iterator
from statistics import NormalDist

import numpy as np
from PIL import Image

import facepose_jax as fp
from experiments import data, protocols
from experiments.training.cameras import CAMERAS
from facepose_jax.core.trees import take
from facepose_jax.decisions.impostors import Impostors, conditions
from facepose_jax.implicit.coverage import closeness

# Real cameras differ more than the simulated ones, which all start from two that training saw.
_CAMERA_MARGIN = 2


def _london() -> tuple[list, float, list[np.ndarray], np.ndarray]:
    """Photos, a face's width, and the indices of galleries and probes as (people, views)."""
    paths = [path for person in data.people("london", "train") for path in data.london(person)]
    index = np.arange(len(paths)).reshape(-1, 10)
    chosen = [0], [1], [2], [1, 2, 3], [0, 1, 2, 3, 4]
    return paths, 225, [index[:, views] for views in chosen], index[:, 5:]


def _pointing() -> tuple[list, float, list[np.ndarray], np.ndarray]:
    photos = data.pointing("train")
    first, yaw, pitch = np.array([(p.series == 1, p.yaw, p.pitch) for p in photos]).T
    level = (first == 1) & (pitch == 0)
    masks = [level & np.isin(yaw, own) for own in ([0], [90], [-45, 0, 45], yaw)]
    people = len({photo.person for photo in photos})
    *galleries, probes = (
        np.flatnonzero(mask).reshape(people, -1) for mask in (*masks, first == 1, first == 0)
    )
    return [photo.path for photo in photos], 90, galleries, probes


def _sites(recognizer: fp.Recognizer) -> Iterator[tuple[fp.Face, list[np.ndarray], np.ndarray]]:
    for paths, width, galleries, probes in (_london(), _pointing()):
        for camera in CAMERAS.values():
            photos = (camera(Image.open(path).convert("L"), width) for path in paths)
            yield protocols.faces_in(photos, recognizer=recognizer), galleries, probes


def _pairs(
    kind: fp.gallery.PersonModel, faces: fp.Face, galleries: list, probes: np.ndarray
) -> np.ndarray:
    """A row for each impostor pair: its conditions, then its score."""
    asked, rows = take(faces, probes.ravel()), []
    wrong = ~np.eye(len(probes), dtype=bool).repeat(probes.shape[1], axis=0)
    for index in galleries:
        scores = protocols.match(kind, views := take(faces, index), asked)
        coverage = closeness(views.angles[None], asked.angles[:, None, None]).max(axis=2)
        given = conditions(coverage, asked.angles[:, :1], index.shape[1])
        rows.append(np.dstack([given, scores])[wrong & np.isfinite(scores)])
    return np.concatenate(rows)


def _fit(sites: list[np.ndarray]) -> Impostors:
    """Regressions for the first site, with a shift and a stretch for each of the others."""
    given, scores = np.split(np.concatenate(sites), [-1], axis=1)
    site = np.eye(len(sites))[:, 1:].repeat(list(map(len, sites)), axis=0)
    scale, terms = np.ones_like(scores), given.shape[1]
    for _ in range(3):
        design = np.hstack([given, site * scale])
        mean = np.linalg.lstsq(design, scores)[0]
        misses = scores - design @ mean
        spread = np.linalg.lstsq(design, np.sqrt(np.pi / 2) * np.abs(misses))[0]
        scale = given @ spread[:terms]
    # Only five people have many views, which is too few to trust a spread that falls with them.
    usual = np.append(spread[: terms - 1], max(spread[terms - 1, 0], 0))
    shares = np.array([1e-2, 1e-3, 1e-4])
    z = -np.vectorize(NormalDist().inv_cdf)(shares)
    skew = np.max((np.quantile(misses / (design @ spread), 1 - shares) - z) / (z * z - 1))
    return Impostors(
        *(tuple(x.round(4).tolist()) for x in (mean[:terms, 0], usual)),
        round(float(skew), 3),
        round(float(_CAMERA_MARGIN * mean[terms:].max()), 2),
    )


def impostors_of(recognizer: fp.Recognizer) -> dict[str, Impostors]:
    """For each of its kinds, from galleries of 1 to 65 photos a person under each camera."""
    sites = list(_sites(recognizer))
    fits = {
        name: _fit([_pairs(kind, *site) for site in sites])
        for name, kind in recognizer.kinds.items()
    }
    print(fits)
    return fits
