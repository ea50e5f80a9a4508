"""How high a face scores with the wrong person, and so from which score to give a name."""

from statistics import NormalDist

import equinox as eqx
import numpy as np
from jaxtyping import ArrayLike, Float

_STRANGERS_NAMED = 0.01
_REACH = np.radians(22)


def coverage(
    enrolled: Float[ArrayLike, "*batch views 2"], probe: Float[ArrayLike, "*batch 2"]
) -> Float[np.ndarray, "*batch"]:
    """From 1 at the angles of an enrolled view, or of its mirror image, to 0 far from them all."""
    enrolled, probe = np.asarray(enrolled), np.asarray(probe)[..., None, :]
    across, up = np.abs(enrolled[..., 0]) - np.abs(probe[..., 0]), enrolled[..., 1] - probe[..., 1]
    return np.exp(-np.min(across**2 + up**2, axis=-1) / (2 * _REACH**2))


class Impostors(eqx.Module):
    """The mean and standard deviation of a face's score with somebody else's model.

    Far from a person's enrolled poses every score is lower, their own too.

    Attributes:
        near: at a coverage of 1.
        far: at a coverage of 0.
    """

    near: tuple[float, float] = eqx.field(static=True)
    far: tuple[float, float] = eqx.field(static=True)

    def threshold(self, people: int, covered: float) -> float:
        """The score that 1% of strangers reach with any of `people`, if scores are Gaussian."""
        mean, spread = (b + covered * (a - b) for a, b in zip(self.near, self.far, strict=True))
        return NormalDist(mean, spread).inv_cdf(1 - _STRANGERS_NAMED / people)


def fit_impostors(
    scores: Float[np.ndarray, " pairs"], covered: Float[np.ndarray, " pairs"]
) -> Impostors:
    """Mean and spread as straight lines in the coverage, from impostor pairs."""
    mean = np.polynomial.Polynomial.fit(covered, scores, 1)
    misses = np.sqrt(np.pi / 2) * np.abs(scores - mean(covered))
    spread = np.polynomial.Polynomial.fit(covered, misses, 1)
    near, far = ((round(float(mean(x)), 3), round(float(spread(x)), 3)) for x in (1, 0))
    return Impostors(near, far)
