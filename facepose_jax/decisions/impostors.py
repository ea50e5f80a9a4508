"""How high a face scores with the wrong person, and so from which score to believe a match."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from jax.tree_util import register_static
from jaxtyping import ArrayLike, Float, Int

from facepose_jax.io.registry import register

FALSE_ACCEPTS, FEWEST_FALSE_ACCEPTS, MOST_FALSE_ACCEPTS = 0.01, 1e-9, 0.5
RUNNERS_UP = 8
# The most views a person that the shipped statistics were fitted to.
_MOST_VIEWS = 65
# What is assumed of the camera counts as much as this many runners-up's scores.
_ASSUMPTION_WEIGHT = 1
# The tail is known from few people, so a threshold aims at this much of the rate asked for.
_AIM = 0.5
Conditions = Float[np.ndarray, "*pairs 4"]


def check_rate(false_accepts: float) -> float:
    """The same rate, if it is one that a threshold can be set for."""
    if not FEWEST_FALSE_ACCEPTS <= false_accepts <= MOST_FALSE_ACCEPTS:
        raise ValueError(
            f"the false-accept rate is a share from {FEWEST_FALSE_ACCEPTS:g} to "
            f"{MOST_FALSE_ACCEPTS}, such as 0.01 for 1%; got {false_accepts}"
        )
    return float(false_accepts)


def conditions(
    coverage: Float[np.ndarray, "*pairs"], azimuth: ArrayLike, views: Int[ArrayLike, "..."]
) -> Conditions:
    """What a wrong person's score depends on. `coverage` is the closeness of their nearest view."""
    sideways, count = coverage * np.sin(azimuth) ** 2, np.log(np.clip(views, 1, _MOST_VIEWS))
    return np.stack(np.broadcast_arrays(1.0, coverage, sideways, count), axis=-1)


def left_over(rise: float) -> float:
    """How much of its spread a cosine keeps when a part that all faces share raises it by this."""
    return 1 - min(max(rise, 0), 0.3)


@register("impostors")
@register_static
@dataclass(frozen=True)
class Impostors:
    """The distribution of impostor scores: those of a face with somebody else's model.

    Attributes:
        mean: the weights of the `conditions`.
        spread: likewise, for the standard deviation.
        skew: how much heavier the upper tail is than a Gaussian's, since some people look alike.
        camera: by how many deviations a shared camera and room are assumed to raise all scores.
        centred: whether the scores are cosines of features that are centred on the population's
            mean, for which the effect of a camera is known. For other scores, the runners-up may
            raise a threshold but never lower it.
        fingerprint: those of the extractor and the person model that it was measured on. A
            `Recognizer` fills it in if it is None.
    """

    mean: tuple[float, ...]
    spread: tuple[float, ...]
    skew: float
    camera: float
    centred: bool = True
    fingerprint: str | None = None

    def standardise(self, scores: Float[np.ndarray, "*pairs"], given: Conditions) -> np.ndarray:
        """Scores in deviations above the mean."""
        return (scores - given @ self.mean) / (given @ self.spread)

    def reached_by(self, share: float) -> float:
        """The standardised score that this share of impostors reach, camera aside."""
        z = -NormalDist().inv_cdf(share)
        return z + self.skew * (z * z - 1)

    def threshold(
        self,
        share: float,
        given: Conditions,
        runners_up: Float[np.ndarray, " runners_up"],
        others: int,
    ) -> float:
        """The score that at most this share of impostors reach, for one probe and person.

        `runners_up` are the probe's best standardised scores among `others` people. How far they
        lie from where they are expected shows what the camera really adds.
        """
        shift, spread = self.camera, given @ self.spread
        if len(runners_up):
            places = (np.arange(len(runners_up)) + 0.625) / (others + 0.25)
            seen = np.median(np.sort(runners_up)[::-1] - list(map(self.reached_by, places)))
            shift += (seen - shift) * len(runners_up) / (len(runners_up) + _ASSUMPTION_WEIGHT)
        rise = (shift if self.centred else max(shift, self.camera)) * spread
        spread *= left_over(rise) if self.centred else 1
        return float(given @ self.mean + rise + spread * self.reached_by(share * _AIM))
