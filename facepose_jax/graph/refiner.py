"""Level 3 of the search: continuous rigid, then elastic, moves of the graph by regression.

The crop is upright, and mirrored if need be so that the face looks to the right. That halves the
poses to learn.
"""

from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from facepose_jax.core.layers import random_linear
from facepose_jax.core.placement import Placement, flatten
from facepose_jax.core.rotations import pose_to_view, view_to_pose, view_to_rotation
from facepose_jax.core.sampling import Frame
from facepose_jax.graph.filters import Dense, Map, coarsen, dense, learned_jets, spread, widen
from facepose_jax.graph.shape import FaceShape
from facepose_jax.implicit.basis import LinearBasis

PIXELS, SPAN = 80, 1.8
_RIGID_STEPS = 2
_MODES = 16
_BASIS = LinearBasis(2)


class Estimate(eqx.Module):
    """The graph within a crop, in the crop's units. `view` is (azimuth, elevation, spin)."""

    view: Float[Array, "*batch 3"]
    centre: Float[Array, "*batch 2"]
    size: Float[Array, "*batch"]
    landmarks: Float[Array, "*batch nodes 2"]


class Refiner(eqx.Module):
    """Regresses the graph's moves from the features at its nodes, by pose-dependent linear maps.

    Attributes:
        votes: per node, the map from its features to its input to the rigid regression.
        modes: a linear basis for the 3D shape's variation with identity and expression.
        nudges: per node, the map from its features to its final offset.
    """

    jets: Dense
    widening: tuple[Dense, Dense, Dense]
    coarsening: tuple[Dense, Dense]
    summary: eqx.nn.Linear
    votes: Float[Array, "nodes terms channels votes"]
    hidden: eqx.nn.Linear
    readout: eqx.nn.Linear
    modes: Float[Array, "modes nodes 3"]
    nudges: Float[Array, "nodes terms channels 2"]

    def __call__(
        self,
        shape: FaceShape,
        crop: Float[Array, "p p"],
        view: Float[Array, "3"],
        *,
        training: bool = False,
    ) -> tuple[list[Estimate], Float[Array, ""]]:
        """The estimate after each step, from the middle of `crop`, and the log-odds of a face.

        In `training`, the gradient through the sampling positions is stopped, since it is noisy.
        """
        fine = widen(self.widening[0], learned_jets(self.jets, crop))
        medium = widen(self.widening[1], coarsen(self.coarsening[0], fine))
        coarse = widen(self.widening[2], coarsen(self.coarsening[1], medium))
        summary = jax.nn.relu(self.summary(coarse.ravel()))

        def outputs(model: Array, at: Estimate) -> Array:
            return _node_outputs(
                model, shape, jax.lax.stop_gradient(at) if training else at, (fine, medium)
            )

        zero = jnp.zeros(2, crop.dtype)
        start = flatten(view_to_rotation(view), shape.nodes)
        steps, odds = [Estimate(view, zero, jnp.ones((), crop.dtype), start)], []
        for _ in range(_RIGID_STEPS):
            now = steps[-1]
            votes = jax.nn.relu(outputs(self.votes, now))
            state = [now.view, 5 * now.centre, 5 * jnp.log(now.size)[None], _BASIS(now.view[:2])]
            hidden = jax.nn.relu(self.hidden(jnp.concatenate([summary, votes.ravel(), *state])))
            out = self.readout(hidden)
            view, centre = now.view + 0.2 * out[:3], now.centre + 0.1 * out[3:5]
            size = now.size * jnp.exp(0.15 * out[5])
            nodes = shape.nodes + 0.02 * jnp.tensordot(out[7:], self.modes, 1)
            landmarks = centre[None] + size * flatten(view_to_rotation(view), nodes)
            steps.append(Estimate(view, centre, size, landmarks))
            odds.append(2 * out[6])

        last = steps[-1]
        nudged = replace(last, landmarks=last.landmarks + 0.01 * outputs(self.nudges, last))
        return [*steps[1:], nudged], jnp.stack(odds).sum()


def _node_outputs(
    model: Float[Array, "nodes terms channels out"],
    shape: FaceShape,
    estimate: Estimate,
    maps: tuple[Map, ...],
) -> Float[Array, "nodes out"]:
    """Apply each node's map for this view to the features under it. Hidden nodes give zero."""
    points, view = estimate.landmarks, estimate.view
    under = [spread(points, len(m), SPAN) @ m.reshape(-1, m.shape[-1]) for m in maps]
    # Broadcasting the features over the terms spares XLA a transposed copy of the model.
    inputs = jnp.broadcast_to(jnp.concatenate(under, axis=1)[:, None], model.shape[:3])
    per_term = jnp.einsum("ntc,ntco->nto", inputs, model)
    return shape.visibility(view)[:, None] * jnp.einsum("nto,t->no", per_term, _BASIS(view[:2]))


def untrained_refiner(key: PRNGKeyArray, nodes: int, width: int) -> Refiner:
    """A refiner with random filters that hardly moves the graph."""
    keys = iter(jax.random.split(key, 11))
    fine, medium, coarse, summary, votes = width, 2 * width, 2 * width, 6 * width, 8
    per_node = (nodes, _BASIS.terms, fine + medium)
    first, second, third = (dense(next(keys), 9 * c, c, gain=0.5) for c in (fine, medium, coarse))
    return Refiner(
        jets=dense(next(keys), 64, fine),
        widening=(first, second, third),
        coarsening=(dense(next(keys), 16 * fine, medium), dense(next(keys), 16 * medium, coarse)),
        summary=random_linear(next(keys), (PIXELS // 16) ** 2 * coarse, summary),
        votes=0.05 * jax.random.normal(next(keys), (*per_node, votes)),
        hidden=random_linear(next(keys), summary + nodes * votes + 6 + _BASIS.terms, 8 * width),
        readout=random_linear(next(keys), 8 * width, 7 + _MODES, gain=0.1),
        modes=0.3 * jax.random.normal(next(keys), (_MODES, nodes, 3)),
        nudges=jnp.zeros((*per_node, 2)),
    )


def facing_right(placement: Placement) -> tuple[Frame, Float[Array, "3"]]:
    """The refiner's frame for a head, and the head's view within that frame."""
    azimuth, elevation, spin = pose_to_view(placement.pose)
    side = jnp.where(azimuth < 0, -1, 1).astype(azimuth.dtype)
    view = jnp.stack([side * azimuth, elevation, jnp.zeros_like(spin)])
    return Frame(placement.centre, placement.size, spin, side), view


def to_image(
    shape: FaceShape, frame: Frame, estimate: Estimate
) -> tuple[Placement, Float[Array, "nodes 2"]]:
    """An estimate within `frame` as a placement and landmarks in the image."""
    azimuth, elevation, spin = estimate.view
    pose = view_to_pose(
        jnp.stack([frame.side * azimuth, elevation, frame.spin + frame.side * spin])
    )
    landmarks = frame.to_image(estimate.landmarks)
    placement = Placement(pose, frame.to_image(estimate.centre), frame.step * estimate.size)
    return placement, jnp.where(frame.side < 0, landmarks[shape.mirror], landmarks)


def to_crop(
    shape: FaceShape, frame: Frame, placement: Placement, landmarks: Float[Array, "nodes 2"]
) -> Estimate:
    """The inverse of `to_image`."""
    azimuth, elevation, spin = pose_to_view(placement.pose)
    view = jnp.stack([frame.side * azimuth, elevation, frame.side * (spin - frame.spin)])
    points = frame.to_crop(jnp.where(frame.side < 0, landmarks[shape.mirror], landmarks))
    return Estimate(view, frame.to_crop(placement.centre), placement.size / frame.step, points)
