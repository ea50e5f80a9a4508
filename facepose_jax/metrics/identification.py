"""Closed-set identification: ranks, the CMC curve and the rank-k error."""

from itertools import pairwise

import numpy as np
from jaxtyping import ArrayLike, Float

from facepose_jax.metrics.rates import Rate, Scores, Truth, check_scores, error_rate


def ranks(scores: Scores, truth: Truth) -> Float[np.ndarray, " probes"]:
    """Find the rank of the true person for each probe. A tie counts as the worse rank.

    Args:
        scores: similarities; -inf or NaN where there is none.
        truth: the column of each probe's own person. Any other integer marks a stranger.

    Returns:
        Ranks from 1. They are infinite where the true person has no score, and NaN for a stranger.

    Examples:
        >>> fp.metrics.ranks([[0.9, 0.1], [0.5, 0.5], [0.2, 0.3]], [0, 1, -1]).tolist()
        [1.0, 2.0, nan]
    """
    scores, _, genuine = check_scores(scores, truth)
    own = np.max(scores, axis=1, where=genuine, initial=-np.inf)
    place = np.where(own > -np.inf, np.sum(scores >= own[:, None], axis=1), np.inf)
    return np.where(genuine.any(axis=1), place, np.nan)


def cmc(scores: Scores, truth: Truth) -> Float[np.ndarray, " people"]:
    """Compute the cumulative match characteristic (CMC): the identification rate at each rank.

    Args:
        scores: similarities; -inf or NaN where there is none.
        truth: the column of each probe's own person. Strangers, with other integers, are left out.

    Returns:
        At index k - 1, the share of probes whose true person is among the best k.

    Raises:
        ValueError: if no probe shows an enrolled person.

    Examples:
        >>> fp.metrics.cmc([[0.9, 0.1, 0.3], [0.6, 0.5, 0.2]], [0, 1]).tolist()
        [0.5, 1.0, 1.0]
    """
    place = ranks(scores, truth)
    place = np.sort(place[~np.isnan(place)])
    if not len(place):
        raise ValueError("no probe shows an enrolled person")
    return np.searchsorted(place, 1 + np.arange(np.shape(scores)[1]), "right") / len(place)


def rank_error(scores: Scores, truth: Truth, *, rank: int = 1) -> Rate:
    """Compute the rank-k identification error: how often the true person is not in the best k.

    Args:
        scores: similarities; -inf or NaN where there is none.
        truth: the column of each probe's own person. Strangers, with other integers, are left out.
        rank: k.

    Returns:
        The errors among the probes of enrolled people, with a 95% confidence interval.

    Examples:
        >>> rate = fp.metrics.rank_error([[0.9, 0.1], [0.6, 0.5]], [0, 1])
        >>> rate.errors, rate.trials, rate.value
        (1, 2, 0.5)
    """
    place = ranks(scores, truth)
    enrolled = ~np.isnan(place)
    return error_rate(place[enrolled] > rank, np.asarray(truth)[enrolled])


def error_by_bin(
    scores: Scores, truth: Truth, values: Float[ArrayLike, " probes"], edges: ArrayLike
) -> list[Rate]:
    """Break the rank-1 error down by a covariate such as yaw.

    Args:
        scores: similarities; -inf or NaN where there is none.
        truth: the column of each probe's own person. Strangers, with other integers, are left out.
        values: each probe's covariate. Probes with NaN, or outside the edges, are left out.
        edges: (bins + 1,), ascending. As in `np.histogram`, only the last bin holds its upper edge.

    Returns:
        One rate for each bin.
    """
    scores, truth, values = map(np.asarray, (scores, truth, values))
    edges = np.array(edges, float)
    edges[-1] = np.nextafter(edges[-1], np.inf)
    bins = ((low <= values) & (values < high) for low, high in pairwise(edges))
    return [rank_error(scores[inside], truth[inside]) for inside in bins]
