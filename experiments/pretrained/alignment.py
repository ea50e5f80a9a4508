"""What the pose template and the mirror image each add for profiles, on the same landmarks."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import jax
import numpy as np
from PIL import Image

import facepose_jax as fp
from experiments.benchmark.pretrained import p4_protocol
from experiments.everyday.cfp import profile_protocol
from experiments.findings import Findings, panels, table
from experiments.pretrained import recognizer_of
from experiments.pretrained.separation import HEADS, figures, z_score
from facepose_jax.core.maths import unit
from facepose_jax.detection.canvases import window
from facepose_jax.graph.canvas import Canvas

_YAW_EDGES = np.array([0, 60, 75, 84, 180])
_YAW_BINS = ["under 60°", "60° to 75°", "75° to 84°", "over 84°"]


@jax.jit
def _plain_and_mirrored(
    embedder: fp.features.Embedder, canvas: Canvas, at: fp.Location
) -> jax.Array:
    crop = embedder.alignment.cut(canvas.image, canvas.location_here(at))
    return embedder.embed(jax.numpy.stack([crop, crop[:, ::-1]]))


def _embeddings(embedder: fp.features.Embedder, results: list[fp.Result]) -> np.ndarray:
    def one(result: fp.Result) -> jax.Array:
        photo, at = Image.open(result.photo).convert("RGB"), result.location
        canvas = window(photo, at.placement, embedder.alignment, colour=True)
        return _plain_and_mirrored(embedder, canvas, at)

    return np.array(list(map(one, results)))


def run(split: str, network: Path | None = None) -> Findings:
    recognizer, tables = recognizer_of(network), []
    own = recognizer.describer
    five = fp.features.five_point_alignment(recognizer.graph.shape, pixels=own.alignment.pixels)
    embedders = {"Five points": replace(own, alignment=five), "Pose template": own}
    sets = {"CFP": profile_protocol(), "London": p4_protocol(split, (0, 4, 5, 9))}
    figure, plots = panels(list(sets), "Yaw", "z")
    for axes, (name, (frontal, profiles, truth)) in zip(plots, sets.items(), strict=True):
        enrolled = unit(
            np.array([r.face.features[0] for r in fp.examine(frontal, recognizer=recognizer)])
        )
        results = list(fp.examine(profiles, recognizer=recognizer))
        truth = truth[[result.face is not None for result in results]]
        found, rows = [result for result in results if result.face is not None], []
        bins = np.digitize([abs(np.degrees(r.location.pose[0])) for r in found], _YAW_EDGES) - 1
        both = {crop: _embeddings(embedder, found) for crop, embedder in embedders.items()}
        for crop, passes in product(both, (1, 2)):
            scores = np.asarray(unit(both[crop][:, :passes].sum(axis=1)) @ enrolled.T)
            by_yaw = {
                _YAW_BINS[i]: z_score(scores[bins == i], truth[bins == i])
                for i in sorted(set(bins))
            }
            label = crop + ", and mirrored" * (passes - 1)
            rows.append([label, figures(scores, truth), *(f"{z:.2f}" for z in by_yaw.values())])
            axes.plot(list(by_yaw), list(by_yaw.values()), label=label)
        axes.legend()
        heads = [f"z, {_YAW_BINS[i]} ({np.sum(bins == i)})" for i in sorted(set(bins))]
        tables.append(table(f"{name}, {len(found)} profiles", ["Crop", HEADS, *heads], rows))
    return Findings(tables, figure)
