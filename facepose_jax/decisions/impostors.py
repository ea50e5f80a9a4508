"""How high a face scores with the wrong person, and so from which score to believe a match."""

from dataclasses import dataclass, field
from statistics import NormalDist, median
from typing import ClassVar

import numpy as np
from jax.tree_util import register_dataclass
from jaxtyping import Float

from facepose_jax.core.face import Face
from facepose_jax.decisions.cohort import Cohort
from facepose_jax.io.registry import register

FALSE_ACCEPTS, FEWEST_FALSE_ACCEPTS, MOST_FALSE_ACCEPTS = 0.01, 1e-9, 0.5
RUNNERS_UP = 8
# The terms for pose and the number of views come first. The rest are for covers and the cohort.
POSE_TERMS = 4
# What is assumed of the camera counts as much as this many scores of runners-up.
_ASSUMPTION_WEIGHT = 1
# The tail is known from few people, so a threshold aims at this much of the rate asked for.
AIM = 0.5
_STATIC = {"static": True}
Terms = Float[np.ndarray, "*pairs terms"]


def check_rate(false_accepts: float) -> float:
    """The same rate, if it is one that a threshold can be set for."""
    if not FEWEST_FALSE_ACCEPTS <= false_accepts <= MOST_FALSE_ACCEPTS:
        raise ValueError(
            f"the false-accept rate is a share from {FEWEST_FALSE_ACCEPTS:g} to "
            f"{MOST_FALSE_ACCEPTS}, such as 0.01 for 1%; got {false_accepts}"
        )
    return float(false_accepts)


def remaining_spread(rise: float) -> float:
    """The share of their spread that cosines keep when a common component raises them by `rise`."""
    return 1 - min(max(rise, 0), 0.3)


@register("impostors")
@register_dataclass
@dataclass(frozen=True)
class Impostors:
    """The distribution of impostor scores: those of a face with somebody else's model.

    Attributes:
        mean: the weights of a linear regression on a constant, the pose's coverage, that in
            profile, and the log of the number of views. Five more may follow, for covered faces,
            for the cohort and for weak features.
        spread: likewise, for the standard deviation.
        skew: how much heavier the upper tail is than a Gaussian's, since some people look alike.
        camera: by how many deviations a shared camera, room or light may raise the scores.
        centred: whether the scores are cosines of features that are centred on the population's
            mean, on which the effect of a camera is known.
        fingerprint: those of the extractor and the person model that it was measured on. A
            `Recognizer` fills it in if it is None.
        cohort: the principal axes of a cohort of faces, against which both sides are normalised.
    """

    mean: tuple[float, ...] = field(metadata=_STATIC)
    spread: tuple[float, ...] = field(metadata=_STATIC)
    skew: float = field(metadata=_STATIC)
    camera: float = field(metadata=_STATIC)
    centred: bool = field(default=True, metadata=_STATIC)
    fingerprint: str | None = field(default=None, metadata=_STATIC)
    cohort: Cohort | None = field(default=None, repr=False, compare=False)
    # There is no threshold for two faces of which more than this share is covered in both.
    most_shared_cover: ClassVar[float] = 0.4

    @property
    def knows_covers(self) -> bool:
        """Whether it was measured on covered faces too."""
        return len(self.mean) > POSE_TERMS

    def weakness(self, faces: Face) -> float:
        """How poor the features of one face or several are, from 0 to 1; 0 if unknown."""
        return 0.0

    def moments(self, given: Terms) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation under these conditions."""
        used = given[..., : len(self.mean)]
        return used @ self.mean, used @ self.spread

    def standardise(self, scores: Float[np.ndarray, "*pairs"], given: Terms) -> np.ndarray:
        """Scores in standard deviations above the mean."""
        mean, spread = self.moments(given)
        return (scores - mean) / spread

    def reached_by(self, share: float) -> float:
        """The standardised score that this share of impostors reach, camera aside."""
        z = -NormalDist().inv_cdf(share)
        return z + self.skew * (z * z - 1)

    def _shift(self, runners_up: Float[np.ndarray, " runners_up"], others: int) -> float:
        """What the camera adds for everybody: how far the runners-up lie above their places."""
        if not len(runners_up):
            return self.camera
        places = (np.arange(len(runners_up)) + 0.625) / (others + 0.25)
        seen = median(np.sort(runners_up)[::-1] - list(map(self.reached_by, places)))
        weight = len(runners_up) / (len(runners_up) + _ASSUMPTION_WEIGHT)
        return max(self.camera + weight * (seen - self.camera), min(self.camera, 0))

    def threshold(
        self,
        rate: float,
        chances: int,
        given: Terms,
        runners_up: Float[np.ndarray, " runners_up"],
        others: int,
    ) -> float:
        """The score from which a probe may be taken for one person.

        Args:
            rate: the share of strangers' faces that may be accepted.
            chances: with how many people a stranger is tried.
            given: the conditions of this probe and person.
            runners_up: the probe's best standardised scores with other people.
            others: how many other people there are.
        """
        mean, spread = self.moments(given)

        def bar(shift: float, share: float) -> float:
            kept = remaining_spread(shift * spread) if self.centred else 1
            return float(mean + spread * (shift + kept * self.reached_by(share * AIM)))

        # This one person may share the probe's camera or light, whatever the others show.
        return max(bar(self._shift(runners_up, others), rate / chances), bar(self.camera, rate))
