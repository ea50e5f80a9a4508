"""Fits one ICT head to a London person's ten photos.

The evidence is the published frontal landmarks, MediaPipe's landmarks in the frontal and
three-quarter views, the outline in the profiles, and that neighbouring views must agree on the
skin's pattern. The resulting landmarks and poses are model-labelled.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from tqdm import tqdm

from experiments import data
from experiments.peers.face_mesh import mediapipe_mesh
from experiments.training.london_evidence import ANCHORS, YAWS, Evidence, gather_evidence
from facepose_jax import examine
from facepose_jax.core.maths import smoothstep
from facepose_jax.core.placement import Placement
from facepose_jax.core.rotations import pose_to_rotation
from facepose_jax.core.sampling import sample
from facepose_jax.core.trees import stack
from facepose_jax.io.ict import read_ict
from facepose_jax.synthetic.head import HeadModel, in_face_widths, vertex_normals
from facepose_jax.synthetic.rendering import to_screen

NEARNESS = 0.08
PROFILES = np.flatnonzero(np.abs(YAWS) == 90)
NEIGHBOURS = np.array(
    [(0, 1), (1, 2), (2, 3), (3, 4), (5, 6), (6, 7), (7, 8), (8, 9)]
    + [(i, i + 5) for i in range(5)]
)


class Fit(NamedTuple):
    identity: Array
    expression: Array
    placement: Placement

    def vertices(self, model: HeadModel) -> Array:
        return jax.vmap(model.vertices, (None, 0))(self.identity, self.expression)


@data.cached
def ict_model() -> HeadModel:
    return read_ict(data.root() / "ict_facekit")


@jax.vmap
def project(vertices: Array, placement: Placement) -> Array:
    turned = in_face_widths(vertices) @ pose_to_rotation(placement.pose).T
    return to_screen(turned, placement, NEARNESS)


def _robust(square: Array, scale: float) -> Array:
    return scale**2 * jnp.log1p(square / scale**2)


def _cost(fit: Fit, model: HeadModel, used: dict, evidence: Evidence, progress: Array) -> Array:
    vertices = fit.vertices(model)
    pixels = project(vertices, fit.placement)[..., :2]
    miss = jnp.sum((pixels[:, used["anchors"]] - evidence.anchors) ** 2, axis=-1)
    cost = 0.25 * jnp.sum(evidence.anchor_weights * _robust(miss, 4))

    outside = jax.vmap(sample)(evidence.outline, pixels)
    cost += 0.01 * jnp.sum(_robust(jax.nn.relu(outside) ** 2, 3))
    reach = jnp.max(jnp.where(used["bands"], outside[PROFILES][:, None], -1e3), axis=-1)
    cost += 0.2 * jnp.sum(_robust(reach**2, 2 + 20 * (1 - smoothstep(progress, 0, 0.4))))

    # The frontal jaw line touches the face's extreme point in its direction from the nose.
    outward = evidence.jaw - fit.placement.centre[2]
    direction = outward / jnp.linalg.norm(outward, axis=1, keepdims=True)
    offset = pixels[2][None] - evidence.jaw[:, None]
    along = jnp.sum(offset * direction[:, None], axis=-1)
    across = jnp.sum(offset**2, axis=-1) - along**2
    gap = jnp.max(jnp.where(used["cheeks"] & (across < 60), along, -30), axis=1)
    cost += 0.1 * jnp.sum(_robust(gap**2, 4))

    coarse, fine = (jax.vmap(sample)(pattern, pixels) for pattern in evidence.patterns)
    seen = coarse + smoothstep(progress, 0.45, 0.75) * (fine - coarse)
    towards = jax.vmap(pose_to_rotation)(jax.lax.stop_gradient(fit.placement.pose))[:, 2]
    facing = smoothstep(towards @ used["normals"].T, 0.2, 0.55)
    first, second = NEIGHBOURS.T
    both = facing[first] * facing[second] * used["skin"]
    disagreement = jnp.sum(both * _robust((seen[first] - seen[second]) ** 2, 0.6), axis=1)
    cost += 250 * smoothstep(progress, 0.15, 0.3) * jnp.sum(disagreement / both.sum(axis=1))

    cost += 0.5 * jnp.sum(fit.identity**2) + 4 * jnp.sum(fit.expression**2)
    cost += 60 * jnp.sum(fit.expression[:5] ** 2) + 100 * jnp.sum(jax.nn.relu(-fit.expression) ** 2)
    yaw, _, roll = fit.placement.pose.T
    return cost + 20 * jnp.sum((yaw - jnp.radians(0.95 * YAWS)) ** 2) + 100 * jnp.sum(roll**2)


def _fitted_part(model: HeadModel) -> tuple[HeadModel, dict]:
    """The face and ears alone, with masks for each kind of evidence."""
    x, y, z = np.asarray(model.mean).T
    kept = (y > -8.6) & (y < 7.5) & (z > 3) | (np.abs(x) > 7.2) & (y < 4) & (y > -2.5) & (z > -2)
    kept[np.asarray(model.nodes)] = True
    x, y, z = x[kept], y[kept], z[kept]
    heights = np.arange(-7.5, 6.5, 0.5)[:, None]
    used = {
        "anchors": (np.cumsum(kept) - 1)[
            np.asarray(model.nodes)[[model.names.index(n) for n in ANCHORS]]
        ],
        "bands": (np.abs(y - heights) < 0.3) & (z > 8),
        "cheeks": (z > 3) & (y > -8.3),
        "skin": ~np.asarray(model.eyeball)[kept],
        "normals": np.asarray(vertex_normals(model.mean, model.triangles))[kept],
    }
    part = HeadModel(
        model.mean[kept], model.triangles[:0], model.identity[:, kept], model.expression[:, kept],
        model.eyeball[kept], model.nodes, model.names,
    )  # fmt: skip
    return part, used


@jax.jit
def _optimise(model: HeadModel, used: dict, evidence: Evidence, start: Placement) -> Fit:
    steps = 300
    smile = jnp.zeros((10, 4)).at[5:, 0].set(0.5)
    fit = Fit(jnp.zeros(len(model.identity)), smile, start)
    rates = Fit(0.06, 0.02, Placement(0.008, 0.8, 0.6))
    optimiser = optax.adam(optax.cosine_decay_schedule(1.0, steps), b2=0.95)

    def step(state: tuple, progress: Array) -> tuple[tuple, None]:
        fit, moments = state
        move, moments = optimiser.update(
            jax.grad(_cost)(fit, model, used, evidence, progress), moments
        )
        return (jax.tree.map(lambda x, rate, dx: x + rate * dx, fit, rates, move), moments), None

    return jax.lax.scan(step, (fit, optimiser.init(fit)), jnp.linspace(0, 1, steps))[0][0]


@data.cached
def london_fits(split: str) -> dict[str, Fit]:
    people = data.people("london", split)
    meshes, _ = mediapipe_mesh([path for person in people for path in data.london(person)])
    part, used = _fitted_part(ict_model())
    fits = {}
    for person, mesh in zip(tqdm(people, "Fitting"), np.split(meshes, len(people)), strict=True):
        evidence, start = gather_evidence(person, mesh)
        # The outline gives a wrong start in a few profiles. The shipped graph gives none, but it
        # learns from the training people's fits, so only the test people's can start from it.
        if split == "test":
            start = stack(result.location.placement for result in examine(data.london(person)))
        fits[person] = _optimise(part, used, evidence, start)
    return fits
