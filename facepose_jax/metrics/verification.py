"""Verification: false accept rate (FAR) and false reject rate (FRR) over all probe-person pairs.

A genuine pair without a score is a false reject. An impostor pair without one is left out, because
failing to find faces would otherwise lower the FAR.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from facepose_jax.metrics.rates import Rate, Scores, Truth, bootstrap_counts, check_scores, interval

# With no false accept in n trials, the FAR is below 3 / n at 95% confidence.
_RULE_OF_THREE = 3
_RESAMPLES_PER_BLOCK = 50


class Curve(NamedTuple):
    """The points of an ROC or DET curve, from the strictest threshold to the most lenient.

    Attributes:
        thresholds: descending. A score is accepted if it is at least the threshold.
        far: the false accept rate (FAR, or FMR) at each.
        frr: the false reject rate (FRR, or FNMR) at each.
    """

    thresholds: Float[np.ndarray, " points"]
    far: Float[np.ndarray, " points"]
    frr: Float[np.ndarray, " points"]


class OperatingPoint(NamedTuple):
    """The most lenient threshold whose FAR is at most a target, and the error rates there.

    Attributes:
        frr: the false rejects among the genuine pairs, with a 95% confidence interval.
        far: the achieved FAR, never above the one asked for.
        threshold: a score is accepted if it is above this.
        impostors: the number of impostor pairs.
        resolved: whether those are enough for this FAR, which takes 3 / FAR of them. If not, the
            threshold rests on the top few impostors, and the true FAR may well be higher.
    """

    frr: Rate
    far: float
    threshold: float
    impostors: int
    resolved: bool


def _genuine_and_impostor(scores: Scores, truth: Truth) -> tuple[np.ndarray, np.ndarray]:
    """The genuine and the impostor scores, each in ascending order."""
    scores, _, genuine = check_scores(scores, truth)
    own, others = scores[genuine], scores[~genuine & (scores > -np.inf)]
    if not len(own) or not len(others):
        raise ValueError(
            f"error rates need genuine and impostor pairs, got {len(own)} and {len(others)}"
        )
    return np.sort(own), np.sort(others)


def _count_at_least(ascending: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    return len(ascending) - np.searchsorted(ascending, thresholds, "left")


def _bootstrap(
    scores: Scores, truth: Truth, statistic: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> tuple[float, float] | None:
    """The bootstrap interval of `statistic(far, frr)`.

    The curves are evaluated at each genuine score and at infinity. People are resampled with all
    their probes' pairs, so a resample's curves are one matmul of per-person counts.
    """
    scores, truth, genuine = check_scores(scores, truth)
    thresholds = np.unique(np.append(scores[genuine & (scores > -np.inf)], np.inf))
    people = np.unique(truth)

    def counts(pairs: np.ndarray) -> np.ndarray:
        """For each person, the number of these pairs, then how many reach each threshold."""
        rows = (np.sort(scores[truth == person][pairs[truth == person]]) for person in people)
        return np.array(
            [_count_at_least(row, np.append(-np.inf, thresholds)) for row in rows], float
        )

    own, others = counts(genuine), counts(~genuine & (scores > -np.inf))
    values = []
    for drawn in bootstrap_counts(len(people)).reshape(-1, _RESAMPLES_PER_BLOCK, len(people)):
        right, wrong = drawn @ own, drawn @ others
        usable = (right[:, 0] > 0) & (wrong[:, 0] > 0)
        right, wrong = right[usable], wrong[usable]
        values.append(statistic(wrong[:, 1:] / wrong[:, :1], 1 - right[:, 1:] / right[:, :1]))
    return interval(np.concatenate(values))


def error_curve(scores: Scores, truth: Truth) -> Curve:
    """Compute the ROC or DET curve: FAR and FRR at every threshold.

    Args:
        scores: similarities; -inf or NaN where there is none.
        truth: the column of each probe's own person. Any other integer marks a stranger.

    Returns:
        A first point that accepts nothing, then one for each distinct score.

    Raises:
        ValueError: if there is no genuine pair, or no impostor pair.

    Examples:
        >>> curve = fp.metrics.error_curve([[0.9, 0.1], [0.6, 0.5]], [0, 1])
        >>> curve.far.tolist(), curve.frr.tolist()
        ([0.0, 0.0, 0.5, 0.5, 1.0], [1.0, 0.5, 0.5, 0.0, 0.0])
    """
    own, others = _genuine_and_impostor(scores, truth)
    thresholds = np.unique(np.concatenate([own[own > -np.inf], others, [np.inf]]))[::-1]
    rejected = len(own) - _count_at_least(own, thresholds)
    return Curve(thresholds, _count_at_least(others, thresholds) / len(others), rejected / len(own))


def frr_at_far(scores: Scores, truth: Truth, far: float) -> OperatingPoint:
    """Compute the false reject rate (FRR) at a target false accept rate (FAR).

    Args:
        scores: similarities; -inf or NaN where there is none.
        truth: the column of each probe's own person. Any other integer marks a stranger.
        far: the largest share of impostor pairs that may be accepted, in [0, 1).

    Returns:
        The threshold, both rates at it, and whether there were enough impostor pairs to trust it.

    Raises:
        ValueError: if `far` is out of range, or there is no genuine or no impostor pair.

    Examples:
        >>> point = fp.metrics.frr_at_far([[0.9, 0.1], [0.6, 0.5]], [0, 1], far=0.01)
        >>> point.threshold, point.frr.value, point.resolved
        (0.6, 0.5, False)
    """
    if not 0 <= far < 1:
        raise ValueError(f"the FAR must be from 0 to under 1, got {far}")
    own, others = _genuine_and_impostor(scores, truth)
    allowed = round(far * len(others))
    allowed -= allowed / len(others) > far
    threshold = others[-1 - allowed]
    spread = _bootstrap(scores, truth, lambda fars, frrs: np.where(fars <= far, frrs, 1).min(1))
    return OperatingPoint(
        Rate(int(np.sum(own <= threshold)), len(own), spread),
        float(np.mean(others > threshold)),
        float(threshold),
        len(others),
        far >= _RULE_OF_THREE / len(others),
    )


def equal_error_rate(scores: Scores, truth: Truth) -> tuple[float, tuple[float, float] | None]:
    """Compute the equal error rate (EER), as the minimum of max(FAR, FRR) over thresholds.

    Args:
        scores: similarities; -inf or NaN where there is none.
        truth: the column of each probe's own person. Any other integer marks a stranger.

    Returns:
        The EER, without interpolation between thresholds, and its 95% interval as in `Rate`.

    Raises:
        ValueError: if there is no genuine pair, or no impostor pair.

    Examples:
        >>> eer, interval = fp.metrics.equal_error_rate([[0.9, 0.1], [0.6, 0.5]], [0, 1])
        >>> eer
        0.5
    """

    def lowest(far: np.ndarray, frr: np.ndarray) -> np.ndarray:
        return np.maximum(far, frr).min(axis=-1)

    curve = error_curve(scores, truth)
    return float(lowest(curve.far, curve.frr)), _bootstrap(scores, truth, lowest)
