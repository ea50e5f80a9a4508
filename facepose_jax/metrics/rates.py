"""Error rates with confidence intervals from a subject-level bootstrap."""

from typing import NamedTuple

import numpy as np
from jaxtyping import ArrayLike, Bool, Float, Int

Scores = Float[ArrayLike, "probes people"]
Truth = Int[ArrayLike, " probes"]
_RESAMPLES = 1000


class Rate(NamedTuple):
    """An error count, with a confidence interval for its rate.

    Attributes:
        errors: the number of trials that went wrong.
        trials: the number of all trials.
        interval: the 95% percentile interval of a bootstrap over people. It is None if all
            resamples agree, as with no errors or one person: the bootstrap then says nothing about
            the rate.
    """

    errors: int
    trials: int
    interval: tuple[float, float] | None

    @property
    def value(self) -> float:
        """The share of errors, or NaN without trials."""
        return self.errors / self.trials if self.trials else np.nan


def check_scores(scores: Scores, truth: Truth) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Validate the input. Return the scores with NaN as -inf, the truth, and the genuine mask."""
    scores, truth = np.asarray(scores), np.asarray(truth)
    if scores.ndim != 2 or truth.shape != scores.shape[:1] or truth.dtype.kind not in "iu":
        raise ValueError(
            "expected scores (probes, people) and an integer for each probe, "
            f"got {scores.shape} and {truth.dtype}{list(truth.shape)}"
        )
    genuine = truth[:, None] == np.arange(scores.shape[1])
    return np.where(np.isnan(scores), -np.inf, scores), truth, genuine


def bootstrap_counts(people: int) -> Float[np.ndarray, "resamples people"]:
    """How often each person is drawn in each bootstrap resample. The seed is fixed."""
    chances = np.full(people, 1 / people)
    return np.random.default_rng(0).multinomial(people, chances, _RESAMPLES).astype(float)


def interval(values: Float[np.ndarray, " resamples"]) -> tuple[float, float] | None:
    """The 95% percentile interval, ignoring NaN; None if the values are all the same."""
    values = values[~np.isnan(values)]
    if not len(values) or np.ptp(values) < 1e-12:
        return None
    low, high = np.quantile(values, [0.025, 0.975]).tolist()
    return low, high


def error_rate(wrong: Bool[ArrayLike, " trials"], people: Int[ArrayLike, " trials"]) -> Rate:
    """Count errors, and estimate a confidence interval by a subject-level bootstrap.

    One person's trials are correlated, so people are resampled, 1,000 times with a fixed seed.

    Args:
        wrong: whether each trial is an error.
        people: a label for each trial's person.

    Returns:
        The counts and the rate's 95% interval.
    """
    wrong = np.asarray(wrong, bool)
    if not len(wrong):
        return Rate(0, 0, None)
    person = np.unique(people, return_inverse=True)[1]
    drawn = bootstrap_counts(person.max() + 1)
    rates = drawn @ np.bincount(person, wrong) / (drawn @ np.bincount(person))
    return Rate(int(wrong.sum()), len(wrong), interval(rates))
