"""Learns the Gabor bank and the nodes' weights end to end, through enrolment and scoring."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from matplotlib.figure import Figure

import facepose_jax as fp
from experiments.examples import people
from experiments.findings import Findings, table


class Change(NamedTuple):
    """Logarithms of the factors on the bank's frequencies and sigma, and on the nodes' weights."""

    frequencies: Array
    sigma: Array
    weights: Array

    def of(self, bank: fp.gabor.GaborBank) -> fp.gabor.GaborBank:
        frequencies = bank.frequencies * jnp.exp(self.frequencies)
        return replace(bank, frequencies=frequencies, sigma=bank.sigma * jnp.exp(self.sigma))


def extract(start: Any, change: Change, image: Array, location: fp.Location) -> fp.Face:
    """`start` is a describer, or a bare bank whose jets' magnitudes are taken as they are."""
    if isinstance(start, fp.features.Describer):
        face = replace(start, bank=change.of(start.bank))(image, location)
    else:
        face = fp.features.measure(change.of(start), image, location)
        magnitudes = face.features[:, : start.size]
        face = replace(face, features=magnitudes - magnitudes.mean(axis=1, keepdims=True))
    return replace(face, weights=face.weights * jnp.exp(change.weights - change.weights.max()))


def no_change() -> Change:
    return Change(jnp.zeros(5), jnp.zeros(()), jnp.zeros(47))


def loss(start: Any, kind: fp.gallery.PersonModel, change: Change, batch: people.Photos) -> Array:
    return people.identification_loss(
        kind, people.describe_all(partial(extract, start, change), batch)
    )


def run(split: str, steps: int = 80) -> Findings:
    (training, unseen), shipped = people.training_and_unseen(split), fp.default_recognizer()
    describe = jax.jit(lambda *both: people.describe_all(partial(extract, *both), unseen))
    starts = {
        "Plain jets": (fp.gabor.gabor_bank(), fp.gallery.Templates()),
        "Shipped features": (shipped.describer, shipped.kind("piecewise")),
    }
    figure, rows = Figure((12, 6.5), layout="constrained"), []
    for (name, (start, kind)), axes in zip(starts.items(), figure.subplots(2, 3), strict=True):
        change, losses = people.train(
            partial(loss, start, kind), no_change(), training, steps=steps, rate=0.04, enrolled=1
        )
        for when, own in ("before", no_change()), ("after", change):
            bank = own.of(getattr(start, "bank", start))
            errors = people.rank1_errors(kind, describe(start, own))
            rows.append([f"{name}, {when}", f"{bank.sigma / np.pi:.2f}π", *errors])
        axes[0].plot(losses)
        axes[0].set(title=name, xlabel="Step", ylabel="Loss")
        fp.plots.plot_bank(bank, axes=axes[1]).set_title("Learned bank")
        dots = axes[2].scatter(*shipped.graph.shape.nodes[:, :2].T, 90, np.exp(change.weights))
        figure.colorbar(dots, label="Learned weight")
        axes[2].set(aspect="equal", xticks=[], yticks=[])
    heads = ["Features", "σ", *people.ERROR_HEADS]
    return Findings([table(f"{len(unseen.images)} unseen people", heads, rows)], figure)
