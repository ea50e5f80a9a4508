"""How far an enrolled view speaks for another pose."""

import numpy as np
from jaxtyping import Float

_REACH = np.radians(25)


def closeness(
    enrolled: Float[np.ndarray, "*batch 2"], probe: Float[np.ndarray, "*batch 2"]
) -> Float[np.ndarray, "*batch"]:
    """From 1 at the angles of an enrolled view, or of its mirror image, to 0 far from them."""
    across, up = np.abs(enrolled[..., 0]) - np.abs(probe[..., 0]), enrolled[..., 1] - probe[..., 1]
    return np.exp(-np.hypot(across, up) / _REACH)
