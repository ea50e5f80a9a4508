"""Trains a graph's four levels, one after the other."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray, UInt8

from facepose_jax.core.trees import map_images
from facepose_jax.graph.matching import FaceGraph
from facepose_jax.graph.polisher import untrained_polisher
from facepose_jax.graph.pose_grid import PoseGrid, untrained_pose_grid
from facepose_jax.graph.refiner import untrained_refiner
from facepose_jax.graph.scan import untrained_scanner
from facepose_jax.graph.shape import FaceShape
from facepose_jax.graph.training import losses
from facepose_jax.graph.training.portraits import Portrait
from facepose_jax.graph.training.training_set import TrainingSet, mine_hard_negatives, training_set

Level = TypeVar("Level")
Report = Callable[[str, int, float], None]


class Steps(NamedTuple):
    """How many batches each level trains on. A level with none stays as it is."""

    scanner: int = 8000
    pose_grid: int = 6000
    refiner: int = 12000
    polisher: int = 12000


def untrained_graph(shape: FaceShape, key: PRNGKeyArray, *, width: int = 32) -> FaceGraph:
    """Make a graph with random weights, to train from scratch with `train_graph`.

    Args:
        shape: the nodes and their visibility, such as `default_recognizer().graph.shape`.
        key: the source of the weights.
        width: the number of filters in each level's first layer. Later layers scale with it.

    Returns:
        A graph that runs, but finds nothing until it is trained.
    """
    keys, nodes = jax.random.split(key, 4), len(shape.names)
    return FaceGraph(
        shape,
        untrained_scanner(keys[0], width),
        untrained_pose_grid(keys[1], nodes, width),
        untrained_refiner(keys[2], nodes, width),
        untrained_polisher(keys[3], shape.names, width),
    )


def optimiser_for(steps: int, rate: float) -> optax.GradientTransformation:
    """Muon for the filters, which needs far fewer steps than Adam, and Adam for the rest."""
    warm = max(1, steps // 30)
    up, down = optax.linear_schedule(0, rate, warm), optax.linear_schedule(rate, 0, steps)
    schedule = optax.join_schedules([up, down], [warm])
    muon = optax.contrib.muon(schedule, consistent_rms=0.2, weight_decay=0.05, adam_b2=0.99)
    return optax.chain(optax.clip_by_global_norm(5.0), muon)


def _train_level(
    level: Level,
    example: Callable[[TrainingSet, PRNGKeyArray], Any],
    loss: Callable[[Level, FaceShape, Any], Array],
    data: TrainingSet,
    key: PRNGKeyArray,
    optimiser: optax.GradientTransformation,
    steps: int,
    batch: int,
    report: Callable[[int, float], None],
) -> Level:
    @jax.jit
    def draw(data: TrainingSet, step: int) -> Any:
        keys = jax.random.split(jax.random.fold_in(key, step), batch)
        return map_images(partial(example, data), keys, together=batch)

    @jax.jit
    def learn(
        level: Level, state: Any, shape: FaceShape, examples: Any
    ) -> tuple[Level, Any, Array]:
        def mean_loss(level: Level) -> Array:
            return jax.vmap(loss, (None, None, 0))(level, shape, examples).mean()

        value, gradient = jax.value_and_grad(mean_loss)(level)
        updates, state = optimiser.update(gradient, state, level)
        return optax.apply_updates(level, updates), state, value

    state, examples = optimiser.init(level), draw(data, 0)
    for step in range(steps):
        level, state, value = learn(level, state, data.shape, examples)
        # Queued before the loss is awaited, so that an accelerator does not idle meanwhile.
        examples = draw(data, step + 1)
        report(step, float(value))
    return level


def train_graph(
    graph: FaceGraph,
    portraits: Portrait,
    backgrounds: UInt8[Array, "backgrounds height width"],
    key: PRNGKeyArray,
    *,
    steps: Steps = Steps(),  # noqa: B008
    shares: Float[Array, " portraits"] | None = None,
    rate: float = 4e-3,
    batch: int = 64,
    report: Report = lambda level, step, loss: None,
) -> FaceGraph:
    """Train a graph on labelled portraits, under heavy augmentation.

    Args:
        graph: where to start: an `untrained_graph`, or a trained one to adapt.
        portraits: results of `portrait`, stacked.
        backgrounds: gray images without faces, best about 256 pixels a side.
        key: the source of all randomness.
        steps: the number of batches for each level.
        shares: how often each portrait is drawn, relative to the others. Equal by default.
        rate: the peak learning rate. To adapt a trained graph, take a tenth of the default.
        batch: examples a step.
        report: called after each step with the level's name, the step and the loss.

    Returns:
        The graph with the trained levels replaced. Its shape is unchanged.
    """
    if portraits.landmarks.shape[1:] != (len(graph.shape.names), 2):
        raise ValueError(
            f"expected stacked portraits with the graph's {len(graph.shape.names)} nodes"
        )
    if (broken := np.flatnonzero(~np.isfinite(portraits.landmarks).all(axis=(1, 2)))).size:
        raise ValueError(f"these portraits have fewer than four known landmarks: {broken.tolist()}")
    if backgrounds.ndim != 3 or backgrounds.dtype != jnp.uint8:
        raise ValueError("backgrounds must be uint8, with shape (count, height, width)")
    shares = jnp.ones(len(portraits.pose)) if shares is None else shares
    data = training_set(graph.shape, portraits, shares, backgrounds)
    if steps.pose_grid:
        graph = replace(graph, pose_grid=replace(graph.pose_grid, layout=None))
    plan: dict[str, tuple[Callable, Callable]] = {
        "scanner": (losses.scan_example, losses.scan_loss),
        "pose_grid": (losses.grid_example, losses.grid_loss),
        "refiner": (losses.refine_example, losses.refine_loss),
        "polisher": (losses.polish_example, losses.polish_loss),
    }
    for (name, task), count, level_key in zip(
        plan.items(), steps, jax.random.split(key, 4), strict=True
    ):
        if count:
            optimiser = optimiser_for(count, rate)
            level = _train_level(
                getattr(graph, name),
                *task,
                data,
                level_key,
                optimiser,
                count,
                batch,
                partial(report, name),
            )
            graph = replace(graph, **{name: level})
        if data.hard_negatives is None:
            data = replace(
                data, hard_negatives=mine_hard_negatives(graph.scanner, data.backgrounds)
            )
    layout = jax.jit(PoseGrid.laid_out)(graph.pose_grid, graph.shape)
    return replace(graph, pose_grid=replace(graph.pose_grid, layout=layout))
