"""Refines a pose by gradient ascent on the match score, and shows which pixels a match rests on."""

from dataclasses import replace
from functools import partial

import jax
import numpy as np
import optax
from jax import Array
from matplotlib.figure import Figure

import facepose_jax as fp
from experiments.examples import people
from experiments.findings import Findings, table
from facepose_jax.core import take

_DISTURBANCE = np.radians(7)


def turned(shape: fp.graph.FaceShape, location: fp.Location, turn: Array) -> fp.Location:
    """The graph at another pose. Its nodes move as the mean face's do."""
    before = location.placement
    after = replace(before, pose=before.pose + turn)
    moves = after.project(shape.nodes) - before.project(shape.nodes)
    return replace(location, placement=after, landmarks=location.landmarks + moves)


def match(
    recognizer: fp.Recognizer,
    person: fp.gallery.Gallery,
    at: fp.Location,
    image: Array,
    turn: Array,
) -> Array:
    face = fp.describe(recognizer.describer, image, turned(recognizer.graph.shape, at, turn))
    return fp.gallery.score(person, face)[0]


def run(split: str, steps: int = 25) -> Findings:
    recognizer, (_, unseen) = fp.default_recognizer(), people.training_and_unseen(split)
    views = jax.jit(people.describe_all)(recognizer.describer, take(unseen, np.s_[:, people.FIRST]))
    everybody = jax.device_get(jax.jit(fp.gallery.enroll)(recognizer.kind("piecewise"), views))
    pulls = partial(jax.jit(jax.value_and_grad(match, (3, 4))), recognizer)
    optimiser = optax.adam(optax.cosine_decay_schedule(0.03, steps))
    update, rng = jax.jit(optimiser.update), np.random.default_rng(0)

    paths, figure = [], Figure((12, 5.5), layout="constrained")
    axes = figure.subplot_mosaic("AAbcd;AAefg")
    for index in range(len(everybody)):
        image, at = take(unseen, (index, people.LATER[index % 5]))
        person, turn = (
            fp.gallery.select(everybody, index),
            np.float32(rng.normal(0, _DISTURBANCE, 3)),
        )
        state, path = optimiser.init(turn), []
        for _ in range(steps + 1):
            score, (on_pixels, on_turn) = pulls(person, at, image, turn)
            path.append([np.degrees(np.abs(turn)).mean(), score])
            move, state = update(-on_turn, state)
            turn += move
        paths.append(path)
        if index < 3:
            fp.plots.plot_location(image, at, axes=axes["bcd"[index]])
            saliency = np.abs(on_pixels)
            axes["efg"[index]].imshow(saliency, cmap="magma", vmax=np.quantile(saliency, 0.998))
            axes["efg"[index]].set(title="|d score / d pixel|", xticks=[], yticks=[])

    mean = np.mean(paths, axis=0)
    axes["A"].plot(mean[:, 0])
    axes["A"].set(xlabel="Step", ylabel="Mean error of the three angles, degrees", ylim=0)
    rows = [
        [when, f"{mean[i, 0]:.1f}°", f"{mean[i, 1]:.2f}"]
        for when, i in (("Before", 0), ("After", -1))
    ]
    heads = ["Pose", "Error from the locator's", "Score"]
    return Findings([table(f"{len(paths)} unseen people, a later photo each", heads, rows)], figure)
