"""Fits the statistics of impostor scores to a sample of them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from facepose_jax.decisions.impostors import POSE_TERMS, Impostors, Terms, remaining_spread

# Estimates are raised by this many standard errors, so that few people err on the safe side.
_CAUTION = 1.3
# Past the end of the sample, the tail is taken to be a little heavier than a Gaussian's.
_ASSUMED_SKEW = 0.02
# The tail is the best tenth of the scores. Its slope gets margins for few pairs and few scores.
_TAIL, _FEW_PAIRS, _FEW_SCORES = 0.1, 1.5, 6.0
_RIDGE = 0.05
_ALIKE = "the photos all score alike; are they of different people?"


class Sample(NamedTuple):
    """Scores of faces with the models of other people.

    Attributes:
        scores: one for each pair of a face and a model.
        given: the terms of their conditions.
        pairs: how many ordered pairs of people they come from. Scores of one pair are alike.
    """

    scores: Float[np.ndarray, " scores"]
    given: Terms
    pairs: int

    @property
    def margin(self) -> float:
        """The margin on their mean, in standard deviations. Two people make a pair both ways."""
        return float(_CAUTION / np.sqrt(self.pairs / 2))


def adjusted(usual: Impostors, sample: Sample) -> Impostors:
    """Known statistics, shifted and stretched to a sample from other cameras."""
    standard = usual.standardise(sample.scores, sample.given)
    # A shared camera shows most in pairs at like poses.
    weights = sample.given[:, 1]
    shift = np.average(standard, weights=weights)
    spread = np.sqrt(np.average((standard - shift) ** 2, weights=weights))
    tail = np.quantile(standard - shift, 0.99, weights=weights, method="inverted_cdf")
    scale = max(spread, tail / usual.reached_by(0.01)) * (1 + sample.margin / np.sqrt(2))
    if not scale > 0.1:
        raise ValueError(_ALIKE)
    scale /= remaining_spread(shift * np.average(usual.moments(sample.given)[1], weights=weights))
    spreads = tuple((scale * np.array(usual.spread)).tolist())
    return replace(usual, spread=spreads, camera=float(shift / scale + sample.margin))


def fitted(sample: Sample) -> Impostors:
    """Statistics from nothing, for scores on any scale.

    The mean is a ridge regression on the conditions. Only the upper tail matters, so the level and
    the spread are those of a line through the highest quantiles of what is left.
    """
    scores, terms = sample.scores.astype(float), sample.given[:, 1:POSE_TERMS]
    design = terms - terms.mean(axis=0)
    normal = design.T @ design / len(design) + _RIDGE * np.eye(len(terms.T))
    slopes = np.linalg.solve(normal, design.T @ scores / len(design))

    standard = Impostors((0.0,) * 4, (1.0, 0.0, 0.0, 0.0), _ASSUMED_SKEW, 0.0, centred=False)
    shares = np.geomspace(_TAIL, min(1 / sample.pairs, _TAIL / 10), 12)
    deviations = np.array(list(map(standard.reached_by, shares)))
    quantiles = np.quantile(scores - terms @ slopes, 1 - shares)
    spread, level = np.polyfit(deviations, quantiles, 1)
    if not spread > 1e-6 * np.abs(scores).max():
        raise ValueError(_ALIKE)
    # The margin steepens the line about the tail's start, where it is best known.
    widening = (_FEW_PAIRS * sample.margin + _FEW_SCORES / np.sqrt(len(scores))) * spread
    mean = (float(level - widening * deviations[0]), *slopes.tolist())
    return replace(standard, mean=mean, spread=(float(spread + widening), 0.0, 0.0, 0.0))
