"""An evaluation's figures, as the plain values of its JSON."""

from typing import Any

import numpy as np

from facepose_jax import metrics
from facepose_jax.evaluation.scoring import Evaluation

_RANKS, _FARS = (1, 5, 10), (0.01, 0.001, 0.0001)
_YAW_EDGES = np.arange(-105, 106, 30)
_WORST = 24
_CURVE_FARS = np.append(0, np.geomspace(1e-8, 1, 161))


def _rate(rate: metrics.Rate) -> dict[str, Any]:
    return {"rate": rate.value if rate.trials else None, **rate._asdict()}


def _score(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _verification(scores: np.ndarray, truth: np.ndarray) -> dict[str, Any] | None:
    if not np.isfinite(scores[truth[:, None] != np.arange(scores.shape[1])]).any():
        return None
    points = {far: metrics.frr_at_far(scores, truth, far) for far in _FARS}
    (equal, spread), curve = (
        metrics.equal_error_rate(scores, truth),
        metrics.error_curve(scores, truth),
    )
    kept = np.unique(np.searchsorted(curve.far, _CURVE_FARS, "right") - 1)
    return {
        "frr_at_far": [
            {"far_asked": far, **point._asdict(), "frr": _rate(point.frr)}
            for far, point in points.items()
        ],
        "equal_error_rate": {"rate": equal, "interval": spread},
        "curve": {
            "threshold": list(map(_score, curve.thresholds[kept])),
            "far": curve.far[kept].tolist(),
            "frr": curve.frr[kept].tolist(),
        },
    }


def _worst(done: Evaluation, wrong: np.ndarray, yaws: np.ndarray) -> list[dict[str, Any]]:
    """The errors: wrong names first, the surest at the top, then the photos without a face."""
    genuine = done.truth[:, None] == np.arange(done.scores.shape[1])
    others = np.where(genuine, -np.inf, done.scores)
    own, best_wrong = np.where(genuine, done.scores, -np.inf).max(axis=1), others.max(axis=1)
    order = np.argsort(-best_wrong, kind="stable")
    # A video's frames would crowd out everything else, so each file shows its worst alone.
    per_file: dict[str, int] = {}
    for i in order[wrong[order]].tolist():
        per_file.setdefault(done.probes[i].name, i)
    return [
        {
            "probe": i,
            "image": done.probes[i].name,
            "frame": done.probes[i].frame,
            "status": done.probes[i].status,
            "name": done.names[done.truth[i]],
            "yaw": _score(yaws[i]),
            "score": _score(own[i]),
            "rival": done.names[others[i].argmax()] if np.isfinite(best_wrong[i]) else None,
            "rival_score": _score(best_wrong[i]),
        }
        for i in list(per_file.values())[:_WORST]
    ]


def summarise(done: Evaluation) -> dict[str, Any]:
    """Every figure of the report; docs/evaluation.md lists the keys."""
    scores, truth, people = done.scores, done.truth, done.scores.shape[1]
    place = metrics.ranks(scores, truth)
    named = np.array([probe.match is not None for probe in done.probes])
    stranger, seen = truth >= people, np.isfinite(scores).any(axis=1)
    yaws = np.degrees(
        [np.nan if p.location is None else float(p.location.pose[0]) for p in done.probes]
    )
    by_yaw = metrics.error_by_bin(scores, truth, np.clip(yaws, -90, 90), _YAW_EDGES)

    def among(chosen: np.ndarray, wrong: np.ndarray) -> dict[str, Any]:
        return _rate(metrics.error_rate(wrong[chosen], truth[chosen]))

    return {
        "people_enrolled": people,
        "people_probed": len(np.unique(truth[~stranger])),
        "strangers": len(np.unique(truth[stranger])),
        "probes": len(truth),
        "no_face": sum(probe.status == "no_face" for probe in done.probes),
        "unreadable": [
            {"image": p.name, "error": p.error} for p in done.probes if p.error is not None
        ],
        "left_out": list(map(str, done.enrolled_files + done.loose)),
        "rank_errors": [
            {"rank": rank, **_rate(metrics.rank_error(scores, truth, rank=rank))}
            for rank in _RANKS
            if rank == 1 or rank < people
        ],
        "cmc": metrics.cmc(scores, truth).tolist(),
        "error_by_yaw": {"edges": _YAW_EDGES.tolist(), "bins": list(map(_rate, by_yaw))},
        "verification": _verification(scores, truth),
        "match": {
            "no_name": among(~stranger, ~named),
            "wrong_name": among(~stranger, named & (place > 1)),
            "stranger_named": among(stranger & seen, named),
        },
        "worst": _worst(done, np.where(stranger, named, place > 1), yaws),
    }
