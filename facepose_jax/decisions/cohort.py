"""S-norm: how widely a face's scores spread over a cohort of other faces, without keeping them."""

import numpy as np
from jaxtyping import Float

from facepose_jax.core.face import Face

Cohort = Float[np.ndarray, "axes nodes features"]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def unit_vectors(faces: Face, nodes: int | None = None) -> Float[np.ndarray, "*faces values"]:
    """Unit vectors whose products are the faces' cosines over all nodes, or their first `nodes`."""
    weights = np.asarray(faces.weights)[..., :nodes, None]
    weighted = np.where(weights > 0, np.asarray(faces.features)[..., :nodes, :], 0) * np.sqrt(
        weights
    )
    return _unit(weighted.reshape(*weighted.shape[:-2], -1))


def principal_axes(
    members: Float[np.ndarray, "members nodes features"], *, axes: int = 64
) -> Cohort:
    """The strongest principal axes of a cohort's vectors, each scaled by its standard deviation."""
    rows = members.reshape(len(members), -1)
    variance, directions = np.linalg.eigh(rows.T @ rows / len(rows))
    scaled = (directions * np.sqrt(variance.clip(0)))[:, : -axes - 1 : -1].T
    return scaled.reshape(axes, *members.shape[1:]).astype(np.float32)


def fit_cohort(faces: Face, *, axes: int = 64) -> Cohort:
    """The `principal_axes` of stacked faces."""
    return principal_axes(unit_vectors(faces).reshape(faces.features.shape), axes=axes)


def cohort_spread(cohort: Cohort, faces: Face) -> float:
    """The root mean square of the cohort's cosines with one face, or with the mean of several.

    It is high for a face that is made of what many faces share, and so scores high with strangers.
    """
    vector = _unit(np.atleast_2d(unit_vectors(faces, cohort.shape[1])).sum(axis=0))
    return float(np.linalg.norm(cohort.reshape(len(cohort), -1) @ vector))
