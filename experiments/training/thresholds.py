"""Fits how each person model scores with the wrong person, on training people and open faces."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from statistics import NormalDist
from typing import NamedTuple

import jax
import numpy as np
from PIL import Image
from scipy.optimize import lsq_linear, nnls

import facepose_jax as fp
from experiments import data
from experiments.training.backgrounds import training_backgrounds
from experiments.training.cameras import CAMERAS
from experiments.training.conditions import spoiled
from experiments.training.occlusion import located_portraits
from experiments.training.photos import london_portraits
from experiments.training.renders import rendered_portraits
from facepose_jax.core.trees import stack, take
from facepose_jax.decisions.cohort import Cohort, principal_axes, unit_vectors
from facepose_jax.decisions.impostors import AIM
from facepose_jax.gallery import Templates
from facepose_jax.graph import FaceShape, Portrait
from facepose_jax.graph.fitting import place_at_pose
from facepose_jax.recognition.matcher import Matcher

# What a camera or a light that training has not seen may add, in deviations. Features that were
# fitted to the sites' own people look better there than they are, so they get the larger margin:
# that of rendered heads which all share one scene.
_CAMERA, _CAMERA_IN_SAMPLE = 0.7, 1.2
_VIEWS_TERM, _FEW = 3, 5
_SCORES_PER_SITE, _MOST_PROBES = 4000, 130
_GROUP = 10


class Site(NamedTuple):
    """People under one camera or cover: for each, the views to enrol and those to probe with."""

    enrolled: list[list[fp.Result]]
    probes: list[list[fp.Result]]
    covered: bool = False


@jax.jit
def _spoil(shape: FaceShape, one: Portrait, background: jax.Array, key: jax.Array) -> jax.Array:
    behind, at = background / 255, place_at_pose(shape, one.landmarks, one.pose)
    image = one.image / 255 + (1 - one.matte / 255) * behind
    return spoiled(key, shape, image, at, one.landmarks, behind)[0].clip(0, 1)


@cache
def _scenes() -> np.ndarray:
    return training_backgrounds(300)[:, :160, :160]


def _spoiled_faces(
    recognizer: fp.Recognizer, portraits: Portrait, seeds: Iterable[int]
) -> list[fp.Result]:
    """The portraits in turn, each under its seed's conditions. Only readable faces are kept."""
    scenes, count = _scenes(), len(portraits.pose)
    photos = (
        _spoil(
            recognizer.graph.shape,
            take(portraits, i % count),
            scenes[seed % 300],
            jax.random.key(seed),
        )
        for i, seed in enumerate(seeds)
    )
    return [r for r in fp.examine(photos, recognizer=recognizer) if not r.obscured]


def cohort_of(recognizer: fp.Recognizer) -> Cohort:
    """From generated and rendered faces alone. Each member is the mean of a group of people under
    the very same conditions, so it holds what strangers may share and little of who they are.
    """
    generated, rng = (
        located_portraits(recognizer.graph, "sfhq_t2i", "faker"),
        np.random.default_rng(0),
    )
    rendered = take(rendered_portraits("procedural", 2400), slice(0, 7500, 5))
    by_yaw = np.argsort(rendered.pose[:, 0])
    groups = [take(generated, rng.choice(len(generated.pose), _GROUP)) for _ in range(400)]
    groups += [take(rendered, rows) for rows in np.split(by_yaw, len(by_yaw) // _GROUP)]
    means = []
    for seed, group in enumerate(groups, 10**5):
        if len(results := _spoiled_faces(recognizer, group, [seed] * _GROUP)) >= _GROUP // 2:
            means.append(unit_vectors(stack(result.face for result in results)).mean(axis=0))
    return principal_axes(np.reshape(means, (len(means), len(recognizer.graph.shape.names), -1)))


def one_photo_each(results: list[fp.Result]) -> Site:
    return Site(*[[[result] for result in results]] * 2)


def _laboratory_sites(recognizer: fp.Recognizer) -> Iterator[Site]:
    london = [path for person in data.people("london", "train") for path in data.london(person)]
    index = np.arange(len(london)).reshape(-1, 10)
    chosen = [0], [1], [2], [1, 2, 3], [0, 1, 2, 3, 4]
    sets = [(london, 225, [index[:, views] for views in chosen], index[:, 5:])]

    photos = data.pointing("train")
    first, yaw, pitch = np.array([(p.series == 1, p.yaw, p.pitch) for p in photos]).T
    masks = [(first == 1) & (pitch == 0) & np.isin(yaw, own) for own in ([0], [-45, 0, 45], yaw)]
    people = len({photo.person for photo in photos})
    rows = [np.flatnonzero(mask).reshape(people, -1) for mask in (*masks, first == 1, first == 0)]
    sets.append(([photo.path for photo in photos], 90, rows[:-1], rows[-1]))

    for paths, width, galleries, probes in sets:
        for camera in CAMERAS.values():
            images = (camera(Image.open(path).convert("L"), width) for path in paths)
            seen = list(fp.examine(images, recognizer=recognizer))
            for enrolled in galleries:
                yield Site(*([[seen[i] for i in own] for own in x] for x in (enrolled, probes)))


def _sites(recognizer: fp.Recognizer) -> Iterator[tuple[Site, float]]:
    """With how much each counts. Everybody at a covered site wears the very same cover."""
    yield from ((site, 1.0) for site in _laboratory_sites(recognizer))
    everyday, rng = (
        located_portraits(recognizer.graph, "congress", "fairface"),
        np.random.default_rng(0),
    )
    bare = [r for r in fp.examine(everyday.image, recognizer=recognizer) if not r.obscured]
    for some in np.array_split(rng.permutation(len(bare)), 8):
        yield one_photo_each([bare[index] for index in some]), 4.0
    # Each London person has 20 portraits, of which the fifth is the neutral frontal photo.
    for number, source in enumerate([everyday, take(london_portraits(), slice(4, None, 20))]):
        for seed in range(1000 * number, 1000 * number + 60):
            some = take(source, rng.permutation(len(source.pose))[:16])
            if len(results := _spoiled_faces(recognizer, some, [seed] * 16)) >= 8:
                yield one_photo_each(results)._replace(covered=True), 0.3


def _impostor_rows(recognizer: fp.Recognizer, model: str, site: Site, count: int) -> np.ndarray:
    """For `count` random impostor pairs, a row of their conditions' terms and then their score."""
    usable = {str(i): [r for r in own if not r.obscured] for i, own in enumerate(site.enrolled)}
    people = {name: own for name, own in usable.items() if own}
    roster = fp.enroll(people, recognizer=recognizer, model=model, trust=True).roster
    probes = [(str(i), r) for i, own in enumerate(site.probes) for r in own if not r.obscured]
    matcher, rng, rows = Matcher(roster), np.random.default_rng(0), []
    probes = [probes[index] for index in rng.permutation(len(probes))[:_MOST_PROBES]]
    for (name, _), (result, scores) in zip(
        probes, matcher.scored(r for _, r in probes), strict=True
    ):
        terms = matcher.conditions(result, range(len(scores))).terms()
        rows.append(np.column_stack([terms, scores])[np.array(roster.names) != name])
    return rng.choice(np.concatenate(rows), count)


def _fit(rows: np.ndarray, bare: np.ndarray, blank: fp.Impostors, in_sample: bool) -> fp.Impostors:
    """Regressions of the scores, and of their distances from that, on the conditions."""
    given, scores = rows[:, :-1], rows[:, -1]
    lowest = np.full(given.shape[1], -np.inf)
    if in_sample:
        # The few people with many views were centred on each other, so their scores are too low.
        lowest[_VIEWS_TERM] = 0
    mean = lsq_linear(given, scores, (lowest, np.inf), method="bvls").x
    misses = scores - given @ mean
    # No term may lower the spread, so it stays positive under any conditions.
    spread = nnls(given, np.sqrt(np.pi / 2) * np.abs(misses))[0]
    shares = np.array([1e-2, 1e-3, 1e-4])
    # The tail that a threshold's own margin leaves. Identical covers are too rare to set it.
    z = -np.vectorize(NormalDist().inv_cdf)(AIM * shares)
    skew = np.max((np.quantile((misses / (given @ spread))[bare], 1 - shares) - z) / (z * z - 1))
    mean, spread = (tuple(x.round(4).tolist()) for x in (mean, spread))
    return replace(blank, mean=mean, spread=spread, skew=round(max(float(skew), 0), 3))


def impostors_of(
    recognizer: fp.Recognizer,
    cohort: Cohort,
    sites: Iterable[tuple[Site, float]] | None = None,
    kind: Callable[..., fp.Impostors] = fp.Impostors,
    *,
    in_sample: bool = True,
) -> dict[str, fp.Impostors]:
    """For each of its models; by default from gray galleries of 1 to 65 photos a person.

    `in_sample` says that the features were fitted to the people at the sites.
    """
    blank = kind((0,) * 8, (1,) * 8, 0, _CAMERA_IN_SAMPLE if in_sample else _CAMERA, cohort=cohort)
    recognizer = replace(recognizer, impostors=dict.fromkeys(recognizer.kinds, blank))
    rows: dict[str, list[np.ndarray]] = {model: [] for model in recognizer.kinds}
    bare: dict[str, list[bool]] = {model: [] for model in recognizer.kinds}
    for site, share in sites or _sites(recognizer):
        count = int(share * _SCORES_PER_SITE)
        for model, person_model in recognizer.kinds.items():
            # Features centred on a few people hide their camera, above all from templates.
            if in_sample and isinstance(person_model, Templates) and len(site.enrolled) <= _FEW:
                continue
            rows[model].append(_impostor_rows(recognizer, model, site, count))
            bare[model] += [not site.covered] * count
    fits = {
        model: _fit(np.concatenate(own), np.array(bare[model]), blank, in_sample)
        for model, own in rows.items()
    }
    print(fits)
    return fits
