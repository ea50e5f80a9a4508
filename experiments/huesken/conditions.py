"""The paper's outlook: implicit models of the light's direction and of expression, beside pose."""

from dataclasses import replace
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import facepose_jax as fp
from experiments import data, protocols
from experiments.findings import Findings, counted, panels, table
from experiments.huesken.faces import each_shot, locate_shot, papers_jets
from experiments.huesken.sweeps import Shot, each_head, shoot, studio
from experiments.huesken.views import similarity
from facepose_jax import metrics
from facepose_jax.core.random import RandomStream
from facepose_jax.core.trees import map_images, take
from facepose_jax.gallery import Implicit
from facepose_jax.implicit import yaw_pieces
from facepose_jax.plots import plot_det
from facepose_jax.synthetic import Head, HeadModel

_ENROLLED, _PROBED = 48, 16
# The light's azimuth and elevation in radians; the strength of a smile and of an open jaw.
_RANGES = {
    "light": np.array([[-1.4, -0.5], [1.4, 0.9]]),
    "expression": np.array([[0, 0], [1, 0.6]]),
}
_BASES = {
    "light": yaw_pieces(3, amounts=3, reach=0.7),
    "expression": yaw_pieces(3, amounts=2, reach=0.7),
}


def _amounts(condition: str, values: Array) -> Array:
    """Shading is nearly linear in the light's direction, so that enters as a vector."""
    if condition == "expression":
        return values
    azimuth, elevation = values
    level = jnp.cos(elevation)
    return jnp.stack([level * jnp.sin(azimuth), jnp.sin(elevation), level * jnp.cos(azimuth)])


@data.cached
def varied_shots(split: str, condition: str) -> tuple[Shot, np.ndarray]:
    """Shots at yaw to ±40° under a random value of the condition, and its amounts."""

    def shots(model: HeadModel, head: Head, key: Array) -> tuple[Shot, Array]:
        def one(own: Array) -> tuple[Shot, Array]:
            stream, scene = RandomStream(own), studio(key)
            pose = stream.uniform(-1, 1, 3) * np.radians([40, 4, 0])
            amounts = _amounts(condition, stream.uniform(*_RANGES[condition], 2))
            if condition == "light":
                scene = replace(
                    scene, lights=jnp.stack([amounts, 0 * amounts]), ambient=jnp.array(0.2)
                )
            else:
                scene = replace(scene, expression=jnp.pad(amounts, (0, 2)))
            return shoot(model, head, pose, scene, 0.01, stream.key()), amounts

        return map_images(one, jax.random.split(key, _ENROLLED + _PROBED))

    return each_head(split, shots)


def _given(faces: fp.Face, amounts: np.ndarray) -> fp.Face:
    amounts = np.broadcast_to(amounts, (*faces.angles.shape[:-1], amounts.shape[-1]))
    return replace(faces, angles=np.concatenate([faces.angles, amounts], axis=-1))


def _parts(faces: fp.Face) -> tuple[fp.Face, fp.Face]:
    return take(faces, np.s_[:, :_ENROLLED]), take(faces, np.s_[:, _ENROLLED:])


def _scores(kind: Implicit, views: fp.Face, probes: fp.Face) -> np.ndarray:
    return protocols.match(kind, views, jax.tree.map(np.concatenate, probes))


def run(split: str) -> Findings:
    (figure, axes), rows = (
        panels([c.capitalize() for c in _RANGES], "False accepts", "False rejects"),
        [],
    )
    for condition, one in zip(_RANGES, axes, strict=True):
        shots, amounts = varied_shots(split, condition)
        faces = each_shot(
            lambda r, shot: papers_jets(shot.image / 255, locate_shot(r, shot)), shots
        )
        plain, full = Implicit(yaw_pieces(3, reach=0.7)), Implicit(_BASES[condition])
        (views, probes), (told_views, told_probes) = _parts(faces), _parts(_given(faces, amounts))
        grid = [
            _amounts(condition, np.array(v))
            for v in product(*np.linspace(*_RANGES[condition], 5).T)
        ]
        searched = np.max(
            [_scores(full, told_views, _given(probes, np.asarray(v))) for v in grid], axis=0
        )
        results = {
            "pose alone": (similarity(plain, views, probes), _scores(plain, views, probes)),
            "probe's condition given": (
                similarity(full, told_views, told_probes),
                _scores(full, told_views, told_probes),
            ),
            "best of 25 conditions": (None, searched),
        }
        truth = np.repeat(np.arange(len(amounts)), _PROBED)
        for name, (accuracy, scores) in results.items():
            errors = metrics.rank_error(scores, truth), metrics.frr_at_far(scores, truth, 0.001).frr
            rows.append(
                [
                    condition,
                    name,
                    "" if accuracy is None else f"{accuracy:.4f}",
                    *map(counted, errors),
                ]
            )
        plot_det(
            {name: metrics.error_curve(s, truth) for name, (_, s) in results.items()}, axes=one
        )
    heads = ["Varies", "Model", "Similarity", "Rank 1", "FRR at 0.1%"]
    return Findings(
        [table(f"Other conditions, the paper's jets: {len(truth)} probes", heads, rows)], figure
    )
