"""Pose coverage: how near a probe's pose is to an enrolled view's."""

import numpy as np
from jaxtyping import Float

_DECAY_ANGLE = np.radians(25)


def closeness(
    enrolled: Float[np.ndarray, "*batch 2"], probe: Float[np.ndarray, "*batch 2"]
) -> Float[np.ndarray, "*batch"]:
    """exp(-distance / 25°) between (azimuth, elevation) pairs in radians, ignoring azimuth's sign.

    It is 1 at the pose of an enrolled view or of its mirror image, and falls to 0 far from both.
    """
    across, up = np.abs(enrolled[..., 0]) - np.abs(probe[..., 0]), enrolled[..., 1] - probe[..., 1]
    return np.exp(-np.hypot(across, up) / _DECAY_ANGLE)
