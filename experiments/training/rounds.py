"""The rounds of training that give the shipped graph."""

from dataclasses import replace

import jax
import numpy as np

from experiments import data
from experiments.training.backgrounds import training_backgrounds
from experiments.training.photos import graph_shape, london_portraits, pointing_portraits
from experiments.training.renders import rendered_portraits
from facepose_jax.graph.matching import FaceGraph
from facepose_jax.graph.training.portraits import Portrait
from facepose_jax.graph.training.train import Steps, train_graph, untrained_graph


def train(
    graph: FaceGraph, sources: list[tuple[Portrait, float]], steps: Steps, seed: int, rate: float
) -> FaceGraph:
    """Train on several sets of portraits, each drawn as often as the share beside it."""
    portraits = jax.tree.map(lambda *x: np.concatenate(x), *(source for source, _ in sources))
    shares = np.concatenate([np.full(len(p.pose), share / len(p.pose)) for p, share in sources])
    sources.clear()
    losses = []

    def report(level: str, step: int, loss: float) -> None:
        losses.append(loss)
        if (step + 1) % 500 == 0:
            print(f"{level} {step + 1}: {np.mean(losses[-500:]):.4f}", flush=True)

    return train_graph(
        graph, portraits, training_backgrounds(4500), jax.random.key(seed),
        steps=steps, shares=shares, rate=rate, report=report,
    )  # fmt: skip


def first_sources() -> list[tuple[Portrait, float]]:
    return [
        (london_portraits(), 0.18),
        (rendered_portraits("london", 3000), 0.47),
        (rendered_portraits("procedural", 2400), 0.35),
    ]


@data.cached
def first_round(part: str) -> FaceGraph:
    """Renders and London photos only. The two parts are independent, so can run side by side."""
    steps = {"search": Steps(9000, 7000, 0), "refiner": Steps(0, 0, 6000)}[part]
    return train(untrained_graph(graph_shape(), jax.random.key(0)), first_sources(), steps, 1, 4e-3)


def first_graph() -> FaceGraph:
    return replace(first_round("search"), refiner=first_round("refiner").refiner)


@data.cached
def self_labelled() -> tuple[Portrait, list[data.PointingPhoto]]:
    return pointing_portraits(first_graph())


@data.cached
def second_round(part: str) -> FaceGraph:
    """Goes on from the first round, adding the Pointing'04 photos as it labelled them."""
    steps = {"search": Steps(8000, 8000, 0), "refiner": Steps(0, 0, 15000)}[part]
    return train(first_graph(), [*first_sources(), (self_labelled()[0], 0.1)], steps, 2, 3e-3)


def final_graph() -> FaceGraph:
    return replace(second_round("search"), refiner=second_round("refiner").refiner)
