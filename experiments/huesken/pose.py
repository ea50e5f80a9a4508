"""Eq. 1 and 5: pose from true landmarks. And pose from pixels, by graph matching."""

import jax
import numpy as np
from jax import Array

import facepose_jax as fp
from experiments import data
from experiments.findings import Findings, panels, table
from experiments.huesken.faces import each_shot, locate_shot
from experiments.huesken.sweeps import REAL_HEADS, Shot, each_head, heads, shoot
from experiments.training.london_fit import ict_model, project
from facepose_jax.core.random import RandomStream
from facepose_jax.core.trees import map_images
from facepose_jax.implicit import fit_analysis, yaw_pieces
from facepose_jax.synthetic import Head, HeadModel, random_scene

_RANGE = np.radians([55, 30, 15])
_BINS = np.arange(0, 91, 15)


def _landmarks(identities: np.ndarray, views: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Poses and true landmarks with leading axes (heads, views), anywhere and at any size."""
    model, rng, count = ict_model(), np.random.default_rng(seed), len(identities) * views
    nodes = model.mean[model.nodes] + np.tensordot(identities, model.identity[:, model.nodes], 1)
    poses = rng.uniform(-1, 1, (count, 3)) * _RANGE
    placement = fp.Placement(poses, rng.uniform(0, 500, (count, 2)), rng.uniform(30, 300, count))
    points = np.asarray(project(np.repeat(nodes, views, axis=0), placement))[..., :2]
    return poses.reshape(-1, views, 3), points.reshape(-1, views, *points.shape[1:])


@jax.jit
def _estimate(basis: fp.implicit.Basis, poses: Array, points: Array, new: Array) -> Array:
    return jax.vmap(fit_analysis(basis, poses, points))(new)


def _from_landmarks(split: str) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    identities = heads(split).identity
    poses, points = _landmarks(identities, 100, 0)
    own = _landmarks(identities, 300, 1)
    strangers = _landmarks(np.random.default_rng(2).normal(size=(6000, identities.shape[1])), 1, 3)
    everybody, results = [x[:, 0] for x in strangers], {}
    bases = {
        "linear": fp.implicit.LinearBasis(3),
        "piecewise": yaw_pieces(5, angles=3, reach=_RANGE[0]),
    }
    for name, basis in bases.items():
        across = _estimate(basis, *everybody, np.concatenate(points)).reshape(poses.shape)
        each = np.stack([_estimate(basis, *one) for one in zip(*own, points, strict=True)])
        results[f"True landmarks, {name}, unseen heads"] = poses, across
        results[f"True landmarks, {name}, per person"] = poses, each
    return results


@data.cached
def turned_shots(split: str) -> Shot:
    """40 shots of each head at yaw to ±90°, with any light, lens, expression and glasses."""

    def shots(model: HeadModel, head: Head, key: Array) -> Shot:
        def one(key: Array) -> Shot:
            stream = RandomStream(key)
            pose = stream.uniform(-1, 1, 3) * np.radians([90, 30, 15])
            return shoot(model, head, pose, random_scene(stream.key()), 0.01, stream.key())

        return map_images(one, jax.random.split(key, 40))

    return each_head(split, shots)


def run(split: str) -> Findings:
    results, shots = _from_landmarks(split), turned_shots(split)
    located = each_shot(locate_shot, shots)
    results["Pixels, unseen heads"] = shots.placement.pose, located.pose
    (figure, (axes,)), rows = (
        panels(["Mean over the three angles"], "|Yaw|, degrees", "Error, degrees"),
        [],
    )
    for name, (truth, estimate) in results.items():
        errors, yaw = (
            np.degrees(np.abs(np.asarray(estimate) - truth)),
            np.degrees(np.abs(truth[..., 0])),
        )
        groups = [
            f"{part.mean():.2f}°" if part.size else "" for part in np.split(errors, [REAL_HEADS])
        ]
        rows.append([name, *(f"{x:.2f}°" for x in errors.mean(axis=(0, 1))), *groups])
        bins = np.digitize(yaw, _BINS)
        means = [errors[bins == i].mean() for i in np.unique(bins)]
        axes.plot(_BINS[np.unique(bins)] - 7.5, means, marker=".", label=name)
    axes.legend(frameon=False, fontsize="x-small")
    title = f"Mean absolute error of pose; {located.found.mean():.1%} of the faces were found"
    return Findings(
        [table(title, ["From", "Yaw", "Pitch", "Roll", "All, people", "All, blends"], rows)], figure
    )
