"""A counted error rate, and its interval from resampling people."""

from typing import NamedTuple

import numpy as np
from jaxtyping import ArrayLike, Bool, Float, Int

Scores = Float[ArrayLike, "probes people"]
Truth = Int[ArrayLike, " probes"]
_RESAMPLES = 1000


class Rate(NamedTuple):
    """`errors` of `trials`, with a 95% interval from a bootstrap over people.

    The interval is None where every resample agrees, as with no errors or one person: the
    bootstrap then says nothing about the true rate.
    """

    errors: int
    trials: int
    interval: tuple[float, float] | None

    @property
    def value(self) -> float:
        """The share of errors, or NaN without trials."""
        return self.errors / self.trials if self.trials else np.nan


def checked(scores: Scores, truth: Truth) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Scores with NaN as -inf, the truth, and which pairs are genuine."""
    scores, truth = np.asarray(scores), np.asarray(truth)
    if scores.ndim != 2 or truth.shape != scores.shape[:1] or truth.dtype.kind not in "iu":
        raise ValueError(
            "expected scores (probes, people) and an integer for each probe, "
            f"got {scores.shape} and {truth.dtype}{list(truth.shape)}"
        )
    genuine = truth[:, None] == np.arange(scores.shape[1])
    return np.where(np.isnan(scores), -np.inf, scores), truth, genuine


def resamples(people: int) -> Float[np.ndarray, "resamples people"]:
    """How often each person is drawn in each resample. The draws are always the same."""
    chances = np.full(people, 1 / people)
    return np.random.default_rng(0).multinomial(people, chances, _RESAMPLES).astype(float)


def interval(values: Float[np.ndarray, " resamples"]) -> tuple[float, float] | None:
    """The middle 95% of the values that are not NaN, unless they are all the same."""
    values = values[~np.isnan(values)]
    if not len(values) or np.ptp(values) < 1e-12:
        return None
    low, high = np.quantile(values, [0.025, 0.975]).tolist()
    return low, high


def error_rate(wrong: Bool[ArrayLike, " trials"], people: Int[ArrayLike, " trials"]) -> Rate:
    """The rate of `wrong` trials. One person's trials are alike, so they are resampled together."""
    wrong = np.asarray(wrong, bool)
    if not len(wrong):
        return Rate(0, 0, None)
    person = np.unique(people, return_inverse=True)[1]
    drawn = resamples(person.max() + 1)
    rates = drawn @ np.bincount(person, wrong) / (drawn @ np.bincount(person))
    return Rate(int(wrong.sum()), len(wrong), interval(rates))
