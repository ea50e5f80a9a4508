"""False accepts against false rejects, over all pairs of a probe and a person.

A genuine pair without a score is a false reject. An impostor pair without one is no trial, or
failing to find faces would lower the FAR.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from facepose_jax.metrics.rates import Rate, Scores, Truth, checked, interval, resamples

# With no false accept in n trials, the FAR is below 3 / n at 95% confidence.
_RULE_OF_THREE = 3
_RESAMPLES_PER_BLOCK = 50


class Curve(NamedTuple):
    """The rates when scores from each threshold up are accepted, strictest first: ROC and DET."""

    thresholds: Float[np.ndarray, " points"]
    far: Float[np.ndarray, " points"]
    frr: Float[np.ndarray, " points"]


class OperatingPoint(NamedTuple):
    """The most lenient threshold that keeps to a FAR.

    Attributes:
        frr: the genuine pairs that are rejected.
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


def _trials(scores: Scores, truth: Truth) -> tuple[np.ndarray, np.ndarray]:
    """The genuine and the impostor scores, each in rising order."""
    scores, _, genuine = checked(scores, truth)
    own, others = scores[genuine], scores[~genuine & (scores > -np.inf)]
    if not len(own) or not len(others):
        raise ValueError(
            f"error rates need genuine and impostor pairs, got {len(own)} and {len(others)}"
        )
    return np.sort(own), np.sort(others)


def _reaching(rising: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    return len(rising) - np.searchsorted(rising, thresholds, "left")


def _bootstrap(
    scores: Scores, truth: Truth, statistic: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> tuple[float, float] | None:
    """The interval of `statistic(far, frr)`, given curves at each genuine score and at infinity.

    A person is drawn with all the pairs of their probes, so a resample's curves are a matmul.
    """
    scores, truth, genuine = checked(scores, truth)
    thresholds = np.unique(np.append(scores[genuine & (scores > -np.inf)], np.inf))
    people = np.unique(truth)

    def counts(pairs: np.ndarray) -> np.ndarray:
        """For each person, the number of these pairs, then how many reach each threshold."""
        rows = (np.sort(scores[truth == person][pairs[truth == person]]) for person in people)
        return np.array([_reaching(row, np.append(-np.inf, thresholds)) for row in rows], float)

    own, others = counts(genuine), counts(~genuine & (scores > -np.inf))
    values = []
    for drawn in resamples(len(people)).reshape(-1, _RESAMPLES_PER_BLOCK, len(people)):
        right, wrong = drawn @ own, drawn @ others
        usable = (right[:, 0] > 0) & (wrong[:, 0] > 0)
        right, wrong = right[usable], wrong[usable]
        values.append(statistic(wrong[:, 1:] / wrong[:, :1], 1 - right[:, 1:] / right[:, :1]))
    return interval(np.concatenate(values))


def error_curve(scores: Scores, truth: Truth) -> Curve:
    """FAR and FRR at every distinct score, after a first point that accepts nothing."""
    own, others = _trials(scores, truth)
    thresholds = np.unique(np.concatenate([own[own > -np.inf], others, [np.inf]]))[::-1]
    rejected = len(own) - _reaching(own, thresholds)
    return Curve(thresholds, _reaching(others, thresholds) / len(others), rejected / len(own))


def frr_at_far(scores: Scores, truth: Truth, far: float) -> OperatingPoint:
    """The false rejects at a threshold that at most the share `far` of impostor pairs pass."""
    if not 0 <= far < 1:
        raise ValueError(f"the FAR must be from 0 to under 1, got {far}")
    own, others = _trials(scores, truth)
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
    """The lowest rate that FAR and FRR both keep to at one threshold, and its interval."""

    def lowest(far: np.ndarray, frr: np.ndarray) -> np.ndarray:
        return np.maximum(far, frr).min(axis=-1)

    curve = error_curve(scores, truth)
    return float(lowest(curve.far, curve.frr)), _bootstrap(scores, truth, lowest)
