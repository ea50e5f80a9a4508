"""The rounds of training that give the shipped graph."""

from collections.abc import Sequence
from dataclasses import replace

import jax
import numpy as np

from experiments import data
from experiments.training.backgrounds import training_backgrounds
from experiments.training.occlusion import occlusion_detector
from experiments.training.open_faces import body_part_backgrounds, open_portraits
from experiments.training.open_scenes import scene_backgrounds
from experiments.training.photos import graph_shape, london_portraits, pointing_portraits
from experiments.training.renders import rendered_extremes, rendered_pairs, rendered_portraits
from facepose_jax.core.trees import concatenate, take
from facepose_jax.graph import FaceGraph, locate
from facepose_jax.graph.training.portraits import FACE_PIXELS, Portrait
from facepose_jax.graph.training.train import Steps, train_graph, untrained_graph

# The lowest at which FDDB has under 0.05 false faces a photo.
_FACE_THRESHOLD = 10.5


def train(
    graph: FaceGraph,
    sources: list[tuple[Portrait, float]],
    steps: Steps,
    seed: int,
    rate: float,
    *,
    more_backgrounds: Sequence[np.ndarray] = (),
    hard_cases: bool = False,
) -> FaceGraph:
    """Train on several sets of portraits, each drawn as often as the share beside it."""
    portraits = concatenate(source for source, _ in sources)
    shares = np.concatenate([np.full(len(p.pose), share / len(p.pose)) for p, share in sources])
    losses = []

    def report(level: str, step: int, loss: float) -> None:
        losses.append(loss)
        if (step + 1) % 500 == 0:
            print(f"{level} {step + 1}: {np.mean(losses[-500:]):.4f}", flush=True)

    backgrounds = np.concatenate([training_backgrounds(4500), *more_backgrounds])
    return train_graph(
        graph, portraits, backgrounds, jax.random.key(seed),
        steps=steps, shares=shares, rate=rate, hard_cases=hard_cases, report=report,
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
    steps = {"search": Steps(9000, 7000, 0, 0), "refiner": Steps(0, 0, 6000, 0)}[part]
    return train(untrained_graph(graph_shape(), jax.random.key(0)), first_sources(), steps, 1, 4e-3)


def first_graph() -> FaceGraph:
    return replace(first_round("search"), refiner=first_round("refiner").refiner)


@data.cached
def self_labelled() -> tuple[Portrait, list[data.PointingPhoto]]:
    return pointing_portraits(first_graph())


@data.cached
def second_round() -> FaceGraph:
    """The refiner alone, adding the Pointing'04 photos as the first round labelled them."""
    sources = [*first_sources(), (self_labelled()[0], 0.1)]
    return train(first_graph(), sources, Steps(0, 0, 15000, 0), 2, 3e-3)


def agrees_with_london(graph: FaceGraph) -> np.ndarray:
    """Which London portraits `graph` agrees with. In the rest, the fit went wrong."""
    graph, portraits, find = jax.device_put(graph), london_portraits(), jax.jit(locate)
    misses = []
    for image, labels in zip(portraits.image[::2], portraits.landmarks[::2], strict=True):
        found = find(graph, image.astype(np.float32) / 255)
        distances = np.linalg.norm(found.landmarks - labels, axis=1)
        misses.append(np.average(distances, weights=found.visibility) / FACE_PIXELS)
    return np.repeat(np.array(misses) < 0.045, 2)


@data.cached
def trusted_london() -> np.ndarray:
    return agrees_with_london(first_graph())


@data.cached
def third_round(part: str) -> FaceGraph:
    """The first three levels, without the London photos whose labels are in doubt."""
    (london, share), *renders = first_sources()
    london = take(london, trusted_london())
    sources = [(london, share), *renders, (self_labelled()[0], 0.1)]
    if part == "search":
        return train(first_graph(), sources, Steps(9000, 9000, 0, 0), 3, 3e-3)
    return train(second_round(), sources, Steps(0, 0, 3000, 0), 3, 5e-4)


@data.cached
def fourth_round() -> FaceGraph:
    """Adds the polisher. Pointing'04's labels are too coarse for it."""
    graph = replace(third_round("search"), refiner=third_round("refiner").refiner)
    sources = [
        (take(london_portraits(), trusted_london()), 0.3),
        (rendered_portraits("london", 3000), 0.3),
        (rendered_pairs("london", 700), 0.25),
        (rendered_pairs("procedural", 500), 0.15),
    ]
    return train(graph, sources, Steps(0, 0, 0, 8000), 4, 4e-3)


@data.cached
def everyday_photos() -> tuple[Portrait, Portrait, Portrait]:
    """`open_faces`, London and Pointing'04, as the fourth round labels or screens them."""
    graph = fourth_round()
    london = take(london_portraits(), agrees_with_london(graph))
    return open_portraits(graph), london, pointing_portraits(graph)[0]


def everyday_sources() -> list[tuple[Portrait, float]]:
    everyday, london, pointing = everyday_photos()
    # Real faces that are turned away are scarce, so those few are drawn more often.
    turned = np.abs(everyday.pose[:, 0]) > np.radians(35)
    return [
        (take(everyday, ~turned), 0.3),
        (take(everyday, turned), 0.1),
        (london, 0.11),
        (pointing, 0.06),
        (rendered_portraits("london", 3000), 0.2),
        (rendered_portraits("procedural", 2400), 0.12),
        (rendered_extremes("london", 600), 0.07),
        (rendered_extremes("procedural", 400), 0.04),
    ]


@data.cached
def fifth_round() -> FaceGraph:
    """The scanner and the pose grid, on everyday photos and hard cases."""
    steps, scenes = Steps(17000, 16000, 0, 0), [scene_backgrounds(10)]
    return train(
        fourth_round(), everyday_sources(), steps, 5, 3e-3, more_backgrounds=scenes, hard_cases=True
    )


@data.cached
def sixth_round() -> FaceGraph:
    """The refiner likewise, with parts of people as further negatives. The polisher stays."""
    steps, scenes = Steps(0, 0, 12000, 0), [scene_backgrounds(10), body_part_backgrounds()]
    return train(
        fifth_round(), everyday_sources(), steps, 6, 2e-3, more_backgrounds=scenes, hard_cases=True
    )


@data.cached
def final_graph() -> FaceGraph:
    """The last refiner's weights, averaged with those it started from.

    Alone it rejects more real profiles, and moves the landmarks further.
    """
    start, graph = fifth_round().refiner, sixth_round()
    mixed = jax.tree.map(lambda old, new: old + 0.7 * (new - old), start, graph.refiner)
    return replace(graph, refiner=mixed)


@data.cached
def complete_graph() -> FaceGraph:
    """With its threshold and its occlusion detector."""
    graph = replace(final_graph(), threshold=_FACE_THRESHOLD)
    return replace(graph, occlusion=occlusion_detector(jax.device_put(graph)))
