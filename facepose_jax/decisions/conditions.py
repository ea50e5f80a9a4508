"""What an impostor's score depends on, besides who they are."""

from typing import NamedTuple

import numpy as np
from jaxtyping import ArrayLike, Float

from facepose_jax.graph.shape import COVERED

# The most views a person that the shipped statistics were fitted to.
_MOST_VIEWS = 65
# From this share of covered nodes on, a face counts as wholly a covered one.
_PLAINLY_COVERED = 0.15


def covered_share(weights: Float[ArrayLike, " nodes"]) -> float:
    """Of the nodes that the head does not hide, the share that are covered or blurred."""
    shown = np.asarray(weights)[np.asarray(weights) > 0]
    return float(np.mean(shown <= COVERED)) if len(shown) else 1.0


class Conditions(NamedTuple):
    """The conditions under which one probe is scored against some people.

    Each is one number, or one for each person.

    Attributes:
        coverage: how near the person's nearest view is to the probe's pose, from 0 to 1.
        azimuth: the probe's, in radians.
        views: how many the person has.
        probe_covered: the probe's `covered_share`.
        person_covered: that of the person's most covered view, or NaN if it is not known.
        probe_spread: the probe's `cohort_spread`.
        person_spread: that of the person's views.
        probe_weakness: the probe's `Impostors.weakness`.
        person_weakness: that of the person's views.
    """

    coverage: ArrayLike
    azimuth: ArrayLike
    views: ArrayLike
    probe_covered: ArrayLike = 0.0
    person_covered: ArrayLike = 0.0
    probe_spread: ArrayLike = 0.0
    person_spread: ArrayLike = 0.0
    probe_weakness: ArrayLike = 0.0
    person_weakness: ArrayLike = 0.0

    @property
    def both_covered(self) -> np.ndarray:
        """From 0 if either side is bare to 1 if both are plainly covered, or may be."""
        return np.minimum(np.fmin(self.probe_covered, self.person_covered) / _PLAINLY_COVERED, 1)

    def terms(self) -> Float[np.ndarray, "*people 9"]:
        """The regressors of the scores' mean and spread. Statistics may use only the first few."""
        pose = self.coverage, self.coverage * np.sin(self.azimuth) ** 2
        views = np.log(np.clip(self.views, 1, _MOST_VIEWS))
        cover, cohort = (
            (self.probe_covered, self.both_covered),
            (self.probe_spread, self.person_spread),
        )
        weak = np.minimum(self.probe_weakness, self.person_weakness) * self.coverage
        return np.stack(np.broadcast_arrays(1.0, *pose, views, *cover, *cohort, weak), axis=-1)
