"""Fits the graph's pose, centre and size to given landmarks."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.maths import EXACT, as_float, safe_divide, safe_sqrt
from facepose_jax.core.placement import Placement, flatten
from facepose_jax.core.rotations import pose_to_rotation
from facepose_jax.core.solvers import ridge_solver
from facepose_jax.graph.pose_grid import POSES
from facepose_jax.graph.shape import FaceShape, Location, lay_graph

_STEPS = 6
# Keeps the steps finite when the landmarks leave an angle undetermined.
_DAMPING = 1e-4


def _known(landmarks: Float[Array, "nodes 2"]) -> tuple[Array, Array]:
    landmarks = as_float(landmarks)
    known = jnp.isfinite(landmarks).all(axis=1, keepdims=True)
    return jnp.where(known, landmarks, 0), known.astype(landmarks.dtype)


def place_at_pose(
    shape: FaceShape, landmarks: Float[Array, "nodes 2"], pose: Float[Array, "3"]
) -> Placement:
    """The centre and size at which `shape`, turned to `pose`, best fits the landmarks not NaN."""
    points, known = _known(landmarks)
    model = flatten(pose_to_rotation(pose), shape.nodes)
    middle, model_middle = (
        safe_divide(jnp.sum(known * x, 0), known.sum()) for x in (points, model)
    )
    offsets = known * (model - model_middle[None])
    size = safe_divide(jnp.sum(offsets * (points - middle[None])), jnp.sum(offsets**2))
    return Placement(pose, middle - size * model_middle, size)


def place(shape: FaceShape, landmarks: Float[Array, "nodes 2"]) -> Placement:
    """The rigid placement that best fits the landmarks that are not NaN.

    It starts from the best pose of the grid and goes on by Gauss-Newton.
    """
    points, known = _known(landmarks)
    middle = safe_divide(jnp.sum(known * points, axis=0, keepdims=True), known.sum())
    extent = safe_sqrt(jnp.sum(known * (points - middle) ** 2))

    def residuals(pose: Array) -> Array:
        fitted = place_at_pose(shape, landmarks, pose)
        fitted = Placement(pose, fitted.centre, jnp.maximum(fitted.size, 0))
        return safe_divide(known * (fitted.project(shape.nodes) - points), extent).ravel()

    def step(_: Array, pose: Array) -> Array:
        solver = ridge_solver(jax.jacfwd(residuals)(pose), jnp.full(3, _DAMPING, pose.dtype))
        return pose - jnp.matmul(solver, residuals(pose), precision=EXACT)

    def polish(pose: Array) -> tuple[Array, Array]:
        pose = jax.lax.fori_loop(0, _STEPS, step, pose)
        return pose, jnp.sum(residuals(pose) ** 2)

    poses = jnp.asarray(POSES, points.dtype)
    _, starts = jax.lax.top_k(-jnp.sum(jax.vmap(residuals)(poses) ** 2, axis=1), 8)
    polished, errors = jax.vmap(polish)(poses[starts])
    return place_at_pose(shape, landmarks, polished[jnp.argmin(errors)])


def from_landmarks(
    shape: FaceShape, landmarks: Float[Array, "nodes 2"], image_shape: tuple[int, ...]
) -> Location:
    """Make a location from the caller's own landmarks, by fitting the 3D shape to them.

    Args:
        shape: the graph's shape.
        landmarks: (x, y) pixels in the order of `shape.names`. Rows of NaN are unknown.
        image_shape: the image's (height, width, ...). Nodes outside it get no weight.

    Returns:
        The fitted pose, centre and size, with unknown landmarks filled in from the shape. With
        fewer than four known the pose is undetermined, and the location is not `found`.
    """
    if landmarks.shape != (len(shape.names), 2):
        raise ValueError(
            f"expected landmarks of shape {len(shape.names), 2}, got {landmarks.shape}"
        )
    points, known = _known(landmarks)
    placement = place(shape, landmarks)
    points = jnp.where(known > 0, points, placement.project(shape.nodes))
    extent = jnp.array([image_shape[1], image_shape[0]], points.dtype)
    confidence = ((known.sum() >= 4) & (placement.size > 0)).astype(points.dtype)
    return lay_graph(shape, placement, points, confidence, extent)
