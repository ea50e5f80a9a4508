"""The mean, templates and implicit models of embeddings, from 1 to 65 photos a person."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

import facepose_jax as fp
from experiments import protocols
from experiments.everyday.finding import cfp
from experiments.findings import Findings, panels, table
from experiments.pretrained import recognizer_of
from experiments.pretrained.separation import HEADS, figures, z_score
from facepose_jax.core import take
from facepose_jax.core.maths import unit

# A title, the views as (people, views), the probes, and whose each is.
Trial = tuple[str, fp.Face, fp.Face, np.ndarray]


def _pointing(split: str, recognizer: fp.Recognizer) -> Iterator[Trial]:
    """The ten photos are the same random poses for everybody."""
    (one, three, every), probes, truth = protocols.p1_faces(split, recognizer=recognizer)
    ten = take(every, np.s_[:, np.random.default_rng(0).permutation(65)[:10]])
    for views in one, three, ten, every:
        yield f"P1, {views.angles.shape[1]}", views, probes, truth


def _celebrities(recognizer: fp.Recognizer) -> Iterator[Trial]:
    """Each person has ten frontal photos and then four profiles, of which the last three probe."""
    paths = sorted(cfp("frontal") + cfp("profile"))
    faces = protocols.faces_in(paths, recognizer=recognizer)
    index = np.arange(len(paths)).reshape(-1, 14)
    probes, truth = take(faces, index[:, 11:].ravel()), np.arange(len(index)).repeat(3)
    for count in 1, 3, 10:
        yield f"CFP, {count} frontal", take(faces, index[:, :count]), probes, truth
    for count in 2, 9:
        yield (
            f"CFP, {count} and a profile",
            take(faces, index[:, [*range(count), 10]]),
            probes,
            truth,
        )


def run(split: str, network: Path | None = None) -> Findings:
    recognizer, rows, z_scores = recognizer_of(network), [], []
    names = ["mean", "mean of unit vectors", "templates", "linear", "piecewise"]
    for title, views, probes, truth in (*_pointing(split, recognizer), *_celebrities(recognizer)):
        scores = {
            name: protocols.match(kind, views, probes) for name, kind in recognizer.kinds.items()
        }
        alike = replace(views, features=unit(views.features))
        scores[names[1]] = protocols.match(recognizer.kind("mean"), alike, probes)
        rows.append([title, *(figures(scores[name], truth) for name in names)])
        z_scores.append([z_score(scores[name], truth) for name in names])
    figure, (axes,) = panels(["P1"], "Photos a person", "z")
    axes.plot(["1", "3", "10", "65"], z_scores[:4], label=names)
    axes.legend()
    return Findings([table(f"Person models: {HEADS}", ["Photos enrolled", *names], rows)], figure)
