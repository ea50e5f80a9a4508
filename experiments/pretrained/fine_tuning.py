"""Trains an ONNX network and its alignment with optax, through enrolment and scoring.

Without `--network`, a small one with random weights stands in.
"""

import tempfile
from pathlib import Path

import jax
import jax.numpy as jnp
from jax import Array

import facepose_jax as fp
from experiments.examples import people
from experiments.findings import Findings, panels, table
from experiments.pretrained.stand_in import save_stand_in


def _describe(embedder: fp.features.Embedder, photos: people.Photos) -> fp.Face:
    """The faces, as (people, views). These photos are gray."""
    images = jnp.repeat(photos.images[..., None], 3, axis=-1)
    return jax.vmap(jax.vmap(embedder))(images, photos.locations)


def run(split: str, network: Path | None = None, steps: int = 300) -> Findings:
    with tempfile.TemporaryDirectory() as folder:
        recognizer = fp.onnx_recognizer(network or save_stand_in(Path(folder) / "stand_in.onnx"))
    (training, unseen), kind = people.training_and_unseen(split), recognizer.kind("mean")

    def loss(embedder: fp.features.Embedder, batch: people.Photos) -> Array:
        return people.identification_loss(kind, _describe(embedder, batch))

    # Its leaves are the network's weights and the alignment's template.
    start, rate = recognizer.describer, 2e-3 if network is None else 1e-5
    tuned, losses = people.train(loss, start, training, steps=steps, rate=rate, enrolled=2)
    rows = [
        [when, *people.rank1_errors(kind, jax.jit(_describe)(own, unseen))]
        for when, own in (("Before", start), ("After", tuned))
    ]
    figure, (axes,) = panels(["Training through enrolment and scoring"], "Step", "Loss")
    axes.plot(losses)
    heads = ["Network", *people.ERROR_HEADS]
    return Findings([table(f"{len(unseen.images)} unseen people", heads, rows)], figure)
