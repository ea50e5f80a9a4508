"""Section 4.2's remark: automatic landmarks and pose against true ones."""

import numpy as np

import facepose_jax as fp
from experiments.findings import Findings, counted, panels, table
from experiments.huesken import systems
from experiments.huesken.faces import FEATURES, faces
from experiments.huesken.sweeps import ENROLLED, ONE_IMAGE, REACH
from facepose_jax import metrics
from facepose_jax.core.trees import take
from facepose_jax.plots import plot_det


def run(split: str) -> Findings:
    cases = [(name, features) for features in FEATURES for name in REACH]
    titles = [f"{name.capitalize()} run, {FEATURES[features]}" for name, features in cases]
    (figure, axes), rows = panels(titles, "False accepts", "False rejects"), []
    galleries = {
        "one image": (fp.gallery.Templates(), ONE_IMAGE),
        "linear model": (systems.linear(), ENROLLED),
    }
    for (name, features), title, one in zip(cases, titles, axes, strict=True):
        curves = {}
        for gallery, (kind, chosen) in galleries.items():
            cells = []
            for landmarks in ("automatic", "true"):
                described = faces(split, name, features, landmarks)
                trials = systems.probe_sweep(kind, take(described, np.s_[:, chosen]), described)
                cells += [metrics.rank_error(*trials), metrics.frr_at_far(*trials, 0.001).frr]
                curves[f"{gallery}, {landmarks}"] = metrics.error_curve(*trials)
            rows.append([title, gallery, *(counted(cells[i]) for i in (0, 2, 1, 3))])
        plot_det(curves, axes=one)
    heads = ["Run", "Gallery", "Rank 1, automatic", "true", "FRR at 0.1%, automatic", "true"]
    return Findings([table("Automatic against true landmarks", heads, rows)], figure)
