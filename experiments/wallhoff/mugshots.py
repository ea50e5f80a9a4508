"""Table 1 and Figs. 14 and 15: every system on rendered heads, on P4 and across data sets."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

import facepose_jax as fp
from experiments import protocols
from experiments.findings import Findings, panels, table
from experiments.huesken.sweeps import REAL_HEADS
from experiments.wallhoff import sets
from experiments.wallhoff.sets import Set
from experiments.wallhoff.systems import System, systems
from facepose_jax import metrics
from facepose_jax.core.trees import take


class Study(NamedTuple):
    """The first of `tests` is plotted. The paper chose its checkpoint on the test set itself."""

    title: str
    training: Set
    held_out: Set
    tests: dict[str, Set]


def _only(whole: Set, probes: slice) -> Set:
    return whole._replace(profiles=take(whole.profiles, probes), truth=whole.truth[probes])


def _studies(split: str) -> Iterator[Study]:
    training, held_out = sets.rendered("fitted", 600), sets.rendered("held-out", 100)
    tests = {"held out": held_out}
    if split == "test":
        hundred = sets.first_people(all_heads := sets.rendered("test", 200), 100)
        tests = {
            "100 heads": hundred,
            "its people": _only(hundred, slice(REAL_HEADS)),
            "its blends": _only(hundred, slice(REAL_HEADS, None)),
            "200 heads": all_heads,
        }
    yield Study("Rendered heads", training, held_out, tests)

    group = "test" if split == "test" else "held-out"
    p4, pointing = sets.london(group), sets.pointing(split)
    tests = {
        "P4": p4,
        "P4 masked": sets.london(group, masked=True),
        "Pointing'04": pointing,
        "both": sets.union(p4, pointing),
    }
    yield Study(
        "Photos", sets.union(sets.london("fitted"), training), sets.london("held-out"), tests
    )


def _papers_study(sd18: Path, feret: Path | None) -> Study:
    training, held_out, test = sets.sd18(sd18)
    tests = {"SD18": test}
    if feret is not None:
        tests |= {"FERET": (other := sets.feret(feret)), "both": sets.union(test, other)}
    return Study("SD18", training, held_out, tests)


def _scores(system: System, network: Any, test: Set) -> np.ndarray:
    scores = system.scores(network, test.frontals.sides, test.looking_right())
    return np.where(test.found(), scores, -np.inf)


def _cell(scores: np.ndarray, test: Set) -> str:
    return "{:.1%} / {:.1%}".format(*metrics.cmc(scores, test.truth)[[0, 2]])


def _mean_log_rank(scores: np.ndarray, truth: np.ndarray) -> float:
    """Steadier than rank 1 on few people."""
    own = scores[np.arange(len(truth)), truth]
    return float(np.log(np.sum(scores >= own[:, None], axis=1)).mean())


def _table(study: Study, axes: Axes) -> str:
    rows, plotted = [], next(iter(study.tests.values()))
    for name, system in systems(*study.training.pairs()):
        steps, networks = zip(*system.checkpoints, strict=True)
        ranks = [
            _mean_log_rank(_scores(system, network, study.held_out), study.held_out.truth)
            for network in networks
        ]
        best = int(np.argmin(ranks))
        cells = [_cell(_scores(system, networks[best], t), t) for t in study.tests.values()]
        rows.append([name, steps[best], *cells])
        curve = [
            100 * metrics.cmc(_scores(system, network, plotted), plotted.truth)[0]
            for network in networks
        ]
        axes.plot(steps, curve, "o-", markevery=[best], label=name)
    kind = fp.default_recognizer("profile").kind("profile")
    cells = [
        _cell(protocols.match(kind, take(t.frontals.faces, np.s_[:, None]), t.profiles.faces), t)
        for t in study.tests.values()
    ]
    heads = [
        f"{name} ({len(t.truth)} x {len(t.frontals.sides)})" for name, t in study.tests.items()
    ]
    title = f"{study.title}: rank 1 / top 3, for (probes x people)"
    return table(title, ["System", "Iterations", *heads], [*rows, ["shipped", "", *cells]])


def run(split: str, sd18: Path | None, feret: Path | None) -> Findings:
    """With the training split the shipped row flatters, since it was fitted on those people."""
    if feret is not None and sd18 is None:
        raise ValueError("the paper trains on SD18 and tests on FERET, so --feret needs --sd18")
    studies = list(_studies(split)) if sd18 is None else [_papers_study(sd18, feret)]
    titles = [f"{study.title}: {next(iter(study.tests))}" for study in studies]
    figure, axes = panels(titles, "Iterations; a dot marks the chosen one", "Rank 1, %")
    tables = list(map(_table, studies, axes))
    axes[-1].legend(frameon=False, fontsize="x-small", loc="upper left", bbox_to_anchor=(1, 1))
    return Findings(tables, figure)
