"""Table 1: one image, three images and implicit models, on renders and on P1."""

from collections.abc import Callable, Iterator

import jax
import numpy as np

import facepose_jax as fp
from experiments import protocols
from experiments.findings import Findings, counted, panels, table
from experiments.huesken import systems
from experiments.huesken.faces import FEATURES, faces, papers_jets
from experiments.huesken.sweeps import ENROLLED, ONE_IMAGE, REACH, REAL_HEADS, THREE_IMAGES
from facepose_jax import metrics
from facepose_jax.core.trees import take
from facepose_jax.gallery import PersonModel, Templates
from facepose_jax.plots import plot_det
from facepose_jax.recognition.recognizer import DEFAULT_MODEL

_RANKS, _FARS = (1, 5, 10), (0.01, 0.001, 0.0001)
# A blend has most of one person's texture, so the two are near twins among all 63.
_GROUPS = {"the people alone": slice(0, REAL_HEADS), "the blends alone": slice(REAL_HEADS, None)}
Trials = dict[str, tuple[np.ndarray, np.ndarray]]


def _galleries(run: str, features: str) -> Iterator[tuple[str, PersonModel, int]]:
    """Each gallery's name, its kind, and whether it enrols one, three or all views."""
    yield "one image", Templates(), 0
    yield "three images", Templates(), 1
    yield "linear model", systems.linear(), 2
    yield "piecewise model", systems.piecewise(run), 2
    if features == "shipped":
        recognizer = fp.default_recognizer()
        for index, views in enumerate(("one image", "three images", "all views")):
            yield f"default with prior, {views}", recognizer.kind(DEFAULT_MODEL), index


def _rendered(split: str, run: str, features: str) -> Trials:
    described, chosen = faces(split, run, features), (ONE_IMAGE, THREE_IMAGES, ENROLLED)
    return {
        name: systems.probe_sweep(kind, take(described, np.s_[:, chosen[views]]), described)
        for name, kind, views in _galleries(run, features)
    }


def _p1(split: str, features: str) -> Trials:
    jets: Callable[..., fp.Face] = jax.jit(papers_jets)

    def describe(result: fp.Result) -> fp.Face:
        if features == "jets":
            return jets(fp.read_image(result.photo), result.location)
        return result.face

    p1 = protocols.p1_faces(split, describe)
    return {
        name: (protocols.match(kind, p1.views[views], p1.probes), p1.truth)
        for name, kind, views in _galleries("harder", features)
    }


def _among(trials: Trials, heads: slice) -> Trials:
    """The trials as if only these heads were enrolled and probed."""
    kept = {}
    for name, (scores, truth) in trials.items():
        own = np.isin(truth, np.arange(scores.shape[1])[heads])
        kept[name] = scores[own, heads], truth[own] - heads.start
    return kept


def _table(title: str, trials: Trials) -> str:
    rows, baseline = [], None
    for name, (scores, truth) in trials.items():
        points = [metrics.frr_at_far(scores, truth, far) for far in _FARS]
        rates = [metrics.rank_error(scores, truth, rank=rank) for rank in _RANKS]
        rates += [point.frr if point.resolved else None for point in points]
        baseline = baseline or rates
        cells = [
            "unresolved"
            if rate is None
            else counted(rate) + (f" **{rate.errors / base.errors:.1%}**" if base.errors else "")
            for rate, base in zip(rates, baseline, strict=True)
        ]
        rows.append([name, *cells])
    heads = [f"Rank {rank}" for rank in _RANKS] + [f"FRR at {100 * far:g}%" for far in _FARS]
    return table(f"{title}: {len(truth)} probes", ["Gallery", *heads], rows)


def run(split: str) -> Findings:
    results = {}
    for features, label in FEATURES.items():
        for name in REACH:
            results[f"{name.capitalize()} run, {label}"] = _rendered(split, name, features)
        results[f"P1, {label}"] = _p1(split, features)
    figure, axes = panels(list(results), "False accepts", "False rejects")
    for trials, one in zip(results.values(), axes, strict=True):
        plot_det({name: metrics.error_curve(*both) for name, both in trials.items()}, axes=one)
    tables = []
    for title, trials in results.items():
        tables.append(_table(title, trials))
        if split == "test" and not title.startswith("P1"):
            tables += [
                _table(f"{title}, {name}", _among(trials, own)) for name, own in _GROUPS.items()
            ]
    return Findings(tables, figure)
