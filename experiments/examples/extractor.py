"""Trains a small equinox network as the feature extractor, through enrolment and scoring."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

import facepose_jax as fp
from experiments.examples import people
from experiments.findings import Findings, panels, table

_PIXELS, _SPAN, _CHANNELS = 48, 1.75, 24


class Network(eqx.Module):
    """Three convolutions over the upright face, read at the nodes."""

    layers: list[eqx.nn.Conv2d]

    def __init__(self, key: Array) -> None:
        keys = jax.random.split(key, 3)
        self.layers = [
            eqx.nn.Conv2d(1, _CHANNELS, 6, stride=2, padding=2, key=keys[0]),
            eqx.nn.Conv2d(_CHANNELS, _CHANNELS, 3, padding=1, key=keys[1]),
            eqx.nn.Conv2d(_CHANNELS, _CHANNELS, 3, padding=1, key=keys[2]),
        ]

    def __call__(self, image: Array, location: fp.Location) -> fp.Face:
        crop = fp.features.upright_crop(image, location, pixels=_PIXELS, span=_SPAN)
        maps = jax.nn.standardize(jnp.log(crop + 0.1), axis=(0, 1))[None]
        for layer in self.layers[:-1]:
            maps = jax.nn.relu(layer(maps))
        maps = self.layers[-1](maps)
        points = (fp.features.upright_landmarks(location) / _SPAN + 0.5) * maps.shape[1] - 0.5
        features = jax.vmap(fp.core.sample, (0, None), 1)(maps, points)
        return fp.Face(
            jax.nn.standardize(features), fp.features.upright_angles(location), location.visibility
        )


def run(split: str, steps: int = 300) -> Findings:
    training, unseen = people.training_and_unseen(split)
    kind = fp.gallery.Implicit(fp.implicit.LinearBasis(2), ridge=1.0)

    def loss(network: Network, batch: people.Photos) -> Array:
        return people.identification_loss(kind, people.describe_all(network, batch))

    start = Network(jax.random.key(0))
    network, losses = people.train(loss, start, training, steps=steps, rate=0.01, enrolled=2)
    describe = eqx.filter_jit(people.describe_all)
    rows = [
        [when, *people.rank1_errors(kind, describe(own, unseen))]
        for when, own in (("Before", start), ("After", network))
    ]
    figure, (axes,) = panels(["Training through the closed-form fit"], "Step", "Loss")
    axes.plot(losses)
    heads = ["Network", *people.ERROR_HEADS]
    return Findings([table(f"{len(unseen.images)} unseen people", heads, rows)], figure)
