"""Section 4.3: a person's bytes and the time to compare with them, against templates."""

from functools import partial

import jax
import numpy as np

import facepose_jax as fp
from experiments.findings import Findings, panels, table
from experiments.huesken import systems
from experiments.huesken.faces import faces
from experiments.huesken.sweeps import ENROLLED, ONE_IMAGE, THREE_IMAGES
from experiments.speed.timing import race
from facepose_jax.core.trees import take

_PEOPLE, _PROBES = 2000, (1, 256)


def run(split: str) -> Findings:
    described, score = faces(split, "paper", "shipped"), jax.jit(fp.gallery.score)
    galleries = {
        "one template": (fp.gallery.Templates(), ONE_IMAGE),
        "three templates": (fp.gallery.Templates(), THREE_IMAGES),
        "linear model": (systems.linear(), ENROLLED),
        "piecewise model": (systems.piecewise("paper"), ENROLLED),
    }
    costs = []
    for kind, chosen in galleries.values():
        people = jax.jit(fp.gallery.enroll)(kind, take(described, np.s_[:, chosen]))
        people = fp.gallery.select(people, np.arange(_PEOPLE) % len(people))
        costs.append([sum(x[0].nbytes for x in jax.tree.leaves(people.models)) / 1e3])
        for count in _PROBES:
            probes = jax.device_put(
                take(described, (np.arange(count) % 20, np.arange(count) % 205))
            )
            costs[-1].append(1e3 * race(partial(score, people, probes), items=count * _PEOPLE)[0])
    heads = ["kB a person", "µs a pair, one probe", f"µs a pair, {_PROBES[1]} probes"]
    figure, axes = panels(heads, "", "")
    for one, column in zip(axes, np.transpose(costs), strict=True):
        one.barh(list(galleries), column)
    rows = [
        [name, *(f"{x:.3g} ({x / base:.1f}x)" for x, base in zip(row, costs[0], strict=True))]
        for name, row in zip(galleries, costs, strict=True)
    ]
    return Findings([table(f"Costs in a gallery of {_PEOPLE}", ["Gallery", *heads], rows)], figure)
