"""Scoring and searching linear models of rendered people, beside three templates a person."""

from dataclasses import replace
from functools import partial

import jax
import numpy as np

import facepose_jax as fp
from experiments.benchmark import Row
from experiments.speed import crowd
from experiments.speed.timing import against, jitted, matmul_jobs, race
from facepose_jax import gallery
from facepose_jax.core.maths import unit
from facepose_jax.core.trees import take

_PEOPLE, _SCORED, _PROBES, K = 100_000, 10_000, 256, 10
_VALUES = 47 * 32
top_k = jax.jit(partial(gallery.top_k, k=K))


def agreement(found: np.ndarray, exact: np.ndarray, strangers: np.ndarray) -> str:
    shared = (found[:, :, None] == exact[:, None]).any(axis=1)
    first = (found[:, 0] == exact[:, 0])[~strangers].mean()
    recall = f"{shared.mean():.2%} (strangers {shared[strangers].mean():.2%})"
    return f"recall@10 {recall}; top 1 {first:.2%}"


def _exact_row(people: fp.gallery.Gallery, probes: fp.Face) -> Row:
    operations, matmuls = matmul_jobs()
    scoring = jitted(gallery.score, gallery.select(people, np.arange(_SCORED)), probes)
    ours, *plain = race(scoring, *matmuls)
    rate, peak = (
        2 * _PROBES * _SCORED * people.models.coefficients[0].size / ours / 1e6,
        operations / min(plain) / 1e6,
    )
    figures = f"{ours:.3g} ms, {rate:.0f} GFLOP/s, {rate / peak:.0%}"
    return Row(
        "All exact scores, 256 x 10,000", ">= 70% of matmul", figures, f"matmul {peak:.0f} GFLOP/s"
    )


def _templates(faces: fp.Face) -> np.ndarray:
    return np.asarray(unit(faces.features.reshape(-1, _VALUES)))


def _numpy(templates: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """`templates` are as (3, people, values)."""
    scores = probes @ templates[0].T
    for view in templates[1:]:
        np.maximum(scores, probes @ view.T, out=scores)
    return np.argpartition(scores, -K)[:, -K:]


def _people(found: np.ndarray) -> np.ndarray:
    """The first ten people among faiss's templates."""
    return np.array([np.resize(list(dict.fromkeys(row % _PEOPLE)), K) for row in found])


def _peer_rows(
    compact: fp.gallery.Gallery, rendered: fp.Face, probes: fp.Face, strangers: np.ndarray
) -> list[Row]:
    import faiss

    parts = [
        _templates(views).reshape(-1, 3, _VALUES) for _, views in crowd.batches(rendered, _PEOPLE)
    ]
    templates, asked = (
        np.concatenate([part.swapaxes(0, 1) for part in parts], axis=1),
        _templates(probes),
    )
    flat, size = templates.reshape(3 * _PEOPLE, -1), templates.shape[-1]
    exact, lists = (
        faiss.IndexFlatIP(size),
        faiss.index_factory(size, "IVF256,Flat", faiss.METRIC_INNER_PRODUCT),
    )
    lists.train(flat[::30])
    exact.add(flat)
    lists.add(flat)
    lists.nprobe, results = 32, []
    for count in (1, _PROBES):
        ours, numpy, plain, approximate = race(
            partial(top_k, compact, jax.device_put(take(probes, slice(count)))),
            partial(_numpy, templates, asked[:count]),
            *(partial(index.search, asked[:count], 3 * K) for index in (exact, lists)),
            rounds=3,
        )
        figures = against(ours, NumPy=numpy, faiss_flat=plain, faiss_IVF=approximate)
        results.append(Row(f"Top 10 of 100,000, {count} at a time", ">= 3x flat", *figures))
    found = [_people(index.search(asked[-_PROBES:], 3 * K)[1]) for index in (lists, exact)]
    return [
        *results,
        Row(
            "faiss IVF, 32 of 256 lists, against its flat search",
            "",
            "",
            agreement(*found, strangers[-_PROBES:]),
        ),
    ]


def rows(peers: bool) -> list[Row]:
    rendered = crowd.rendered_people()
    (probes, strangers), kind = crowd.probes(rendered), crowd.compact_kind(rendered)
    exact, compact = (crowd.enrolled(each, rendered, _PEOPLE) for each in (kind.kind, kind))
    small = crowd.enrolled(crowd.compact_kind(rendered, **crowd.SMALL), rendered, _PEOPLE)
    results = [_exact_row(exact, take(probes, slice(_PROBES)))]
    for count, title in (crowd.PEOPLE, "4,000 rendered people"), (_PEOPLE, "100,000 people"):
        best, *found = (
            np.asarray(
                top_k(
                    each if count == _PEOPLE else gallery.select(each, np.arange(count)), probes
                ).person
            )
            for each in (exact, compact, small)
        )
        for name, target, own in zip(
            ("default", "8 bits, 256 dimensions"), (">= 99% and >= 99.9%", ""), found, strict=True
        ):
            results.append(
                Row(f"Agreement, {title}, {name}", target, agreement(own, best, strangers))
            )
    for length in (256, 512, compact.kind.shortlist):
        shorter = replace(compact, kind=replace(compact.kind, shortlist=length))
        (batch,) = race(partial(top_k, shorter, take(probes, slice(_PROBES))), rounds=1)
        figures = agreement(np.asarray(top_k(shorter, probes).person), best, strangers)
        results.append(Row(f"A shortlist of {length}", "", f"{figures}; 256 probes {batch:.0f} ms"))
    times = race(*(partial(top_k, exact, take(probes, slice(n))) for n in (1, _PROBES)), rounds=1)
    figures = "{:.0f} and {:.0f} ms".format(*times)
    results.append(Row("Exact top 10 of 100,000, 1 and 256 at a time", "", figures))
    del exact, small
    return results + (_peer_rows(compact, rendered, probes, strangers) if peers else [])
