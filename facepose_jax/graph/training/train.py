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
from facepose_jax.graph.refiner import Refiner, untrained_refiner
from facepose_jax.graph.scan import untrained_scanner
from facepose_jax.graph.shape import FaceShape
from facepose_jax.graph.training import examples, losses
from facepose_jax.graph.training.hard_negatives import HardNegatives, mine, refined
from facepose_jax.graph.training.portraits import Portrait
from facepose_jax.graph.training.training_set import TrainingSet, training_set

Level = TypeVar("Level")
Report = Callable[[str, int, float], None]
_STEPS_BETWEEN_MINING = 2000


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
    mine_again: Callable[[Level], HardNegatives] | None,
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
    def learn(level: Level, state: Any, shape: FaceShape, drawn: Any) -> tuple[Level, Any, Array]:
        def mean_loss(level: Level) -> Array:
            return jax.vmap(loss, (None, None, 0))(level, shape, drawn).mean()

        value, gradient = jax.value_and_grad(mean_loss)(level)
        updates, state = optimiser.update(gradient, state, level)
        return optax.apply_updates(level, updates), state, value

    state = optimiser.init(level)
    for step in range(steps):
        if mine_again and step % _STEPS_BETWEEN_MINING == 0:
            data = replace(data, hard_negatives=mine_again(level))
        if step == 0:
            drawn = draw(data, 0)
        level, state, value = learn(level, state, data.shape, drawn)
        # Queued before the loss is awaited, so that an accelerator does not idle meanwhile.
        drawn = draw(data, step + 1)
        report(step, float(value))
    return level


def _mine_with(graph: FaceGraph, data: TrainingSet, refiner: Refiner) -> HardNegatives:
    """The refiner is large enough to learn its negatives by heart, so they are mined anew."""
    return refined(replace(graph, refiner=refiner), data.backgrounds, data.hard_negatives)


def _laid_out(graph: FaceGraph) -> FaceGraph:
    if graph.pose_grid.layout is not None:
        return graph
    layout = jax.jit(PoseGrid.laid_out)(graph.pose_grid, graph.shape)
    return replace(graph, pose_grid=replace(graph.pose_grid, layout=layout))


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
    hard_cases: bool = False,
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
        hard_cases: for a graph that already finds faces, and has the shipped node names. Adds
            occluders, bystanders, defocus, hard light, JPEG, tight crops and rolls to 54°, takes
            sideways and upside-down faces as negatives, and draws the hardest negatives most.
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
    data = replace(training_set(graph.shape, portraits, shares, backgrounds), hard_cases=hard_cases)
    plan: dict[str, tuple[Callable, Callable]] = {
        "scanner": (examples.scan_example, losses.scan_loss),
        "pose_grid": (examples.grid_example, losses.grid_loss),
        "refiner": (examples.refine_example, losses.refine_loss),
        "polisher": (examples.polish_example, losses.polish_loss),
    }
    for (name, task), count, level_key in zip(
        plan.items(), steps, jax.random.split(key, 4), strict=True
    ):
        if not count:
            continue
        if hard_cases or (name != "scanner" and data.hard_negatives is None):
            negatives = mine(graph, data.backgrounds, ranked=hard_cases)
            data = replace(data, hard_negatives=negatives)
        level = getattr(graph, name)
        level = replace(level, layout=None) if name == "pose_grid" else level
        optimiser, told = optimiser_for(count, rate), partial(report, name)
        again = partial(_mine_with, graph, data) if hard_cases and name == "refiner" else None
        level = _train_level(level, *task, data, again, level_key, optimiser, count, batch, told)
        graph = _laid_out(replace(graph, **{name: level}))
    return _laid_out(graph)
