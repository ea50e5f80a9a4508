"""Level 2 of the search: the rigid 3D graph at every pose of a grid, at a few candidates."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, DTypeLike, Float, PRNGKeyArray

from facepose_jax.core.maths import safe_divide
from facepose_jax.core.placement import flatten
from facepose_jax.core.rotations import pose_to_rotation, rotation_to_view
from facepose_jax.graph.filters import JET_STRIDE, Dense, dense, learned_jets, spread, widen
from facepose_jax.graph.shape import FaceShape
from facepose_jax.implicit.basis import PiecewiseBasis, yaw_pieces

PIXELS, SPAN = 48, 2.0
POSES = np.radians(
    np.stack(
        np.meshgrid(
            np.linspace(-90, 90, 13),
            np.linspace(-45, 45, 5),
            np.linspace(-30, 30, 5),
            indexing="ij",
        ),
        axis=-1,
    ).reshape(-1, 3)
).astype(np.float32)


def _basis(dtype: DTypeLike = float) -> PiecewiseBasis:
    return jax.tree.map(lambda x: x.astype(dtype), yaw_pieces(5, angles=3))


class PoseGrid(eqx.Module):
    """Node templates that follow a piecewise linear implicit model of pose.

    Attributes:
        templates: at view θ, node n expects the features `φ(θ) @ templates[n]`, where φ has five
            pieces along azimuth.
        prior: likewise, a bias on the whole graph's similarity.
        layout: the templates and biases on the map at each of `POSES`, as `laid_out` gives them.
            It is stored, since computing it takes longer than the search. In training it is None.
    """

    jets: Dense
    context: tuple[Dense, ...]
    readout: Dense
    templates: Float[Array, "nodes terms channels"]
    prior: Float[Array, " terms"]
    layout: Dense | None

    def __call__(self, shape: FaceShape, crop: Float[Array, "p p"]) -> Float[Array, " poses"]:
        """The graph's similarity to `crop` at each of `POSES`, as log-odds against no face."""
        features = learned_jets(self.jets, crop)
        for layer in self.context:
            features = widen(layer, features)
        layout = self.layout or self.laid_out(shape)
        return layout(self.readout(features).ravel())

    def laid_out(self, shape: FaceShape) -> Dense:
        """The affine map from a crop's features to every pose's similarity."""
        poses = jnp.asarray(POSES, self.prior.dtype)
        graphs, biases = jax.vmap(lambda pose: self._lay_out(shape, pose))(poses)
        return Dense(graphs.T, biases)

    def _lay_out(self, shape: FaceShape, pose: Float[Array, "3"]) -> tuple[Array, Array]:
        """The visible nodes' templates at `pose`, each put where its node falls on the map."""
        rotation = pose_to_rotation(pose)
        view = rotation_to_view(rotation)
        phi, seen = _basis(view.dtype)(view), shape.visibility(view)
        expected = jnp.einsum("t,ntc->cn", phi, self.templates)
        weights = 8 * safe_divide(seen, seen.sum())
        places = spread(flatten(rotation, shape.nodes), PIXELS // JET_STRIDE, SPAN)
        return (weights[None] * expected @ places).T.ravel(), phi @ self.prior - 6


def untrained_pose_grid(key: PRNGKeyArray, nodes: int, width: int) -> PoseGrid:
    """A pose grid with random filters and templates."""
    keys = jax.random.split(key, 6)
    basis = _basis()
    return PoseGrid(
        jets=dense(keys[0], 64, width),
        context=tuple(dense(key, 9 * width, width, gain=0.5) for key in keys[1:4]),
        readout=dense(keys[4], width, width // 2, gain=1.0),
        templates=0.1 * jax.random.normal(keys[5], (nodes, basis.terms, width // 2)),
        prior=jnp.zeros(basis.terms),
        layout=None,
    )


def closeness(pose: Float[Array, "3"], width: float) -> Float[Array, " poses"]:
    """Log of a Gaussian of the rotation angle between `pose` and each of `POSES`."""
    rotations = jax.vmap(pose_to_rotation)(jnp.asarray(POSES, pose.dtype))
    return (jnp.einsum("gij,ij->g", rotations, pose_to_rotation(pose)) - 3) / (2 * width**2)


def best_pose(similarity: Float[Array, " poses"]) -> Float[Array, "3"]:
    """The softmax-weighted mean of the grid's poses around the best one."""
    poses = jnp.asarray(POSES, similarity.dtype)
    return jax.nn.softmax(similarity + closeness(poses[jnp.argmax(similarity)], 0.5)) @ poses
