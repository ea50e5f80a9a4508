"""Section 2.2: does Okada's PCA step before the fit gain anything?"""

import jax
import numpy as np

from experiments.findings import Findings, counted, panels, table
from experiments.huesken import systems
from experiments.huesken.faces import FEATURES, faces
from experiments.huesken.sweeps import ENROLLED
from experiments.huesken.views import similarity
from facepose_jax import metrics
from facepose_jax.core.trees import take
from facepose_jax.implicit import keep_components

# Both kinds of features have 32 values, so the last count is no PCA at all.
COUNTS = (1, 2, 4, 8, 16, 32)


def run(split: str) -> Findings:
    (figure, (axes,)), rows = panels(["The linear model"], "Components", "Similarity"), []
    reduce = jax.jit(jax.vmap(keep_components, (0, None)), static_argnums=1)
    for features, label in FEATURES.items():
        plain, harder = (faces(split, name, features) for name in ("paper", "harder"))
        accuracy, errors = [], []
        for count in COUNTS:
            views, others = (take(plain, np.s_[:, part]) for part in (ENROLLED, ~ENROLLED))
            accuracy.append(float(similarity(systems.linear(), reduce(views, count), others)))
            views = reduce(take(harder, np.s_[:, ENROLLED]), count)
            errors.append(metrics.rank_error(*systems.probe_sweep(systems.linear(), views, harder)))
        rows.append([f"Similarity, the paper's run, {label}", *(f"{x:.4f}" for x in accuracy)])
        rows.append([f"Rank-1 errors, the harder run, {label}", *map(counted, errors)])
        axes.semilogx(COUNTS, accuracy, marker=".", label=label, base=2)
    axes.legend(frameon=False)
    heads = ["Components", *map(str, COUNTS[:-1]), "no PCA"]
    return Findings([table("PCA before the linear fit", heads, rows)], figure)
