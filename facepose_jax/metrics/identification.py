"""How high the right person ranks."""

from itertools import pairwise

import numpy as np
from jaxtyping import ArrayLike, Float

from facepose_jax.metrics.rates import Rate, Scores, Truth, checked, error_rate


def ranks(scores: Scores, truth: Truth) -> Float[np.ndarray, " probes"]:
    """The rank of each probe's own person, from 1 and behind everybody they tie with.

    It is infinite for a probe without a score for that person, and NaN for a stranger.
    """
    scores, _, genuine = checked(scores, truth)
    own = np.max(scores, axis=1, where=genuine, initial=-np.inf)
    place = np.where(own > -np.inf, np.sum(scores >= own[:, None], axis=1), np.inf)
    return np.where(genuine.any(axis=1), place, np.nan)


def cmc(scores: Scores, truth: Truth) -> Float[np.ndarray, " people"]:
    """The cumulative match curve: the share of enrolled people's probes within rank 1, 2, ..."""
    place = ranks(scores, truth)
    place = np.sort(place[~np.isnan(place)])
    if not len(place):
        raise ValueError("no probe shows an enrolled person")
    return np.searchsorted(place, 1 + np.arange(np.shape(scores)[1]), "right") / len(place)


def rank_error(scores: Scores, truth: Truth, *, rank: int = 1) -> Rate:
    """The enrolled people's probes whose own person is not among the best `rank`."""
    place = ranks(scores, truth)
    enrolled = ~np.isnan(place)
    return error_rate(place[enrolled] > rank, np.asarray(truth)[enrolled])


def error_by_bin(
    scores: Scores, truth: Truth, values: Float[ArrayLike, " probes"], edges: ArrayLike
) -> list[Rate]:
    """The rank-1 error in each bin of a value such as yaw. Bins are those of `np.histogram`."""
    scores, truth, values = map(np.asarray, (scores, truth, values))
    edges = np.array(edges, float)
    edges[-1] = np.nextafter(edges[-1], np.inf)
    bins = ((low <= values) & (values < high) for low, high in pairwise(edges))
    return [rank_error(scores[inside], truth[inside]) for inside in bins]
