"""Strangers against galleries of rendered people, larger than any set of photos at hand."""

from itertools import product

import numpy as np

import facepose_jax as fp
from experiments.benchmark import Row
from experiments.safety.sets import roster_of
from experiments.safety.strangers import outcomes
from experiments.speed.crowd import is_procedural, rendered_people
from facepose_jax.core.trees import take

_SIZES, _STRANGERS = (10, 100, 1000), 1100


def rows(_: str) -> list[Row]:
    rendered, results = rendered_people(), []
    everybody = np.random.default_rng(0).permutation(len(rendered.angles))
    groups = {"procedural": is_procedural(everybody), "blended": ~is_procedural(everybody)}

    def views(people: np.ndarray, indices: list[int]) -> list[tuple[str, fp.Result]]:
        faces = ((person, take(rendered, (person, view))) for person in people for view in indices)
        return [(str(person), fp.Result("", "ok", face=face)) for person, face in faces]

    for (group, chosen), count in product(groups.items(), _SIZES):
        order = everybody[chosen]
        roster = roster_of(views(order[:count], [0, 1, 2]))
        probes = views(np.append(order[: min(count, 500)], order[-_STRANGERS:]), [3])
        what = f"{count:,} {group} people of three views: strangers named and right names"
        results.append(Row(what, "", "{:.2%} and {:.1%}".format(*outcomes(roster, probes))))
    return results
