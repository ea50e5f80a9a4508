"""Section 3's three graphs on the paper's jets, beside the shipped locator.

Each tries every pose of its own at every position within 12 pixels of the image's middle and at
three sizes, then lets each node move a little. Their jets come from renders of training heads.
"""

from itertools import product
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import facepose_jax as fp
from experiments.findings import Findings, panels, table
from experiments.huesken.faces import each_shot, locations
from experiments.huesken.sweeps import ENROLLED, FACE_PIXELS, PIXELS, TILT, Shot, sweep, yaws
from facepose_jax.core.maths import unit
from facepose_jax.core.trees import take

_STRIDE = 2
_CELLS = PIXELS // _STRIDE
_SHIFTS, _MOVES = (np.array(list(product(range(-n, n + 1), repeat=2))) for n in (6, 2))
_SIZES = FACE_PIXELS * np.array([0.95, 1, 1.05])
_YAWS = np.radians(np.arange(-90, 91, 5))
# The similarity that a node must gain to move one cell.
_STIFFNESS = 0.02
_EDGES = np.array([0, 15, 30, 45, 60, 75, 91])


class Graph(NamedTuple):
    """For each pose that it tries: its nodes' offsets in face widths, jets and weights."""

    offsets: Array
    jets: Array
    weights: Array


def _jets(image: Array, points: Array | None = None) -> Array:
    bank, image = fp.gabor.gabor_bank(scales=4), (image - image.mean()) / 255
    if points is None:
        responses = fp.gabor.transform(bank, image, stride=_STRIDE)
        return unit(jnp.moveaxis(fp.gabor.magnitude(responses), 0, -1))
    return unit(fp.gabor.magnitude(fp.gabor.jets(bank, image, points)))


def _graphs() -> dict[str, Graph]:
    shape, shots = (
        fp.default_recognizer().graph.shape,
        take(sweep("train", "harder"), np.s_[:, TILT == 0]),
    )
    jets = each_shot(lambda _, shot: _jets(shot.image, shot.landmarks), shots)
    yaw, seen = shots.placement.pose[..., :1], shots.visible.astype("f4")
    poses = jnp.zeros((len(_YAWS), 3)).at[:, 0].set(_YAWS)
    offsets = jax.vmap(lambda pose: fp.Placement(pose, jnp.zeros(2), 1.0).project(shape.nodes))(
        poses
    )
    everywhere, front = jnp.ones(offsets.shape[:2]), [len(_YAWS) // 2]
    frontal = jnp.repeat(jets[np.abs(yaw[..., 0]) < 0.1].mean(axis=0)[None], len(_YAWS), axis=0)

    def implicit(basis: fp.implicit.Basis, weights: np.ndarray) -> Array:
        model = fp.implicit.fit(
            basis, np.concatenate(yaw), np.concatenate(jets), weights=np.concatenate(weights)
        )
        return jax.vmap(model)(poses[:, :1])

    pieces = implicit(fp.implicit.yaw_pieces(5, angles=1), seen)
    return {
        "2D": take(Graph(offsets, frontal, everywhere), front),
        "3D, shape only": Graph(offsets, frontal, everywhere),
        "3D, implicit features": Graph(
            offsets, implicit(fp.implicit.LinearBasis(1), 1 + 0 * seen), everywhere
        ),
        "3D, piecewise features and occlusion": Graph(
            offsets, pieces, jax.vmap(shape.visibility)(poses)
        ),
    }


def _match(graph: Graph, jets: Array) -> Array:
    """The landmarks, in pixels, of the graph's best rigid fit after its nodes' own moves."""

    def similarity(expected: Array, cells: Array) -> Array:
        x, y = jnp.moveaxis(jnp.clip(cells, 0, _CELLS - 1), -1, 0)
        return jnp.einsum("mnf,nf->mn", jets[y, x], unit(expected))

    def at_pose(pose: Graph) -> tuple[Array, Array]:
        points = (PIXELS - 1) / 2 + _SIZES[:, None, None] * pose.offsets
        points = (points[:, None] + _STRIDE * _SHIFTS[None, :, None]).reshape(-1, *points.shape[1:])
        scores = similarity(pose.jets, jnp.round(points / _STRIDE).astype(int)) @ pose.weights
        return scores.max() / pose.weights.sum(), points[scores.argmax()]

    scores, points = jax.lax.map(at_pose, graph)
    expected, points = graph.jets[scores.argmax()], points[scores.argmax()]
    gains = similarity(expected, jnp.round(points / _STRIDE).astype(int)[None] + _MOVES[:, None])
    best = jnp.argmax(gains - _STIFFNESS * np.sum(_MOVES**2, axis=1)[:, None], axis=0)
    return points + _STRIDE * jnp.asarray(_MOVES)[best]


def run(split: str) -> Findings:
    chosen = np.flatnonzero(ENROLLED & (TILT == 0))[::2]
    shots, graphs = take(sweep(split, "harder"), np.s_[:, chosen]), jax.device_put(_graphs())

    def match_all(_: fp.Recognizer, shot: Shot) -> list[Array]:
        jets = _jets(shot.image)
        return [_match(graphs[name], jets) for name in names]

    names = sorted(graphs, key=len)
    found = dict(zip(names, each_shot(match_all, shots), strict=True))
    found["Shipped locator"] = locations(split, "harder").landmarks[:, chosen]
    bins = np.digitize(np.abs(yaws("harder")[chosen]), _EDGES) - 1
    (figure, (axes,)), rows = (
        panels([""], "|Yaw|, degrees", "Landmark error, % of the face's width"),
        [],
    )
    for name, landmarks in found.items():
        misses = (
            np.linalg.norm(landmarks - shots.landmarks, axis=-1) / shots.placement.size[..., None]
        )
        errors = 100 * np.average(misses, weights=shots.visible, axis=-1)
        means = [errors[:, bins == i].mean() for i in range(len(_EDGES) - 1)]
        rows.append([name, *(f"{x:.1f}" for x in means)])
        axes.plot(_EDGES[:-1] + 7.5, means, marker=".", label=name)
    axes.legend(frameon=False, fontsize="small")
    heads = ["Graph", *(f"{low}° to {low + 15}°" for low in _EDGES[:-1])]
    return Findings(
        [table("Error of the visible landmarks, in % of the face's width", heads, rows)], figure
    )
