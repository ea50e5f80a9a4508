"""The sweeps' locations and features. The cache keeps them apart for each set of weights."""

import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

import facepose_jax as fp
from experiments import data
from experiments.huesken.sweeps import PIXELS, Shot, sweep
from facepose_jax.core.maths import unit
from facepose_jax.core.trees import map_images, stack, take
from facepose_jax.graph.shape import lay_graph

FEATURES = {"jets": "the paper's jets", "shipped": "shipped features"}


def version(part: Any) -> str:
    return f"{zlib.crc32(b''.join(x.tobytes() for x in jax.device_get(jax.tree.leaves(part)))):08x}"


def each_shot(function: Callable[..., Any], *arguments: Any) -> Any:
    """`function(recognizer, *arguments)` over leading axes (heads, shots)."""
    run = jax.jit(lambda recognizer, own: map_images(lambda one: function(recognizer, *one), own))

    def head(index: int) -> Any:
        return jax.device_get(run(fp.default_recognizer(), take(arguments, index)))

    with ThreadPoolExecutor(2) as pool:
        return stack(pool.map(head, range(len(jax.tree.leaves(arguments)[0]))))


def locate_shot(recognizer: fp.Recognizer, shot: Shot) -> fp.Location:
    return fp.locate(recognizer.graph, shot.image / 255)


def true_location(recognizer: fp.Recognizer, shot: Shot) -> fp.Location:
    extent = jnp.full(2, float(PIXELS))
    return lay_graph(recognizer.graph.shape, shot.placement, shot.landmarks, jnp.ones(()), extent)


def papers_jets(image: Array, location: fp.Location) -> fp.Face:
    """Unit-length magnitudes of 32 kernels, which `measure` gives as square roots."""
    bank = fp.gabor.gabor_bank(scales=4)
    face = fp.features.measure(bank, image, location)
    return fp.Face(unit(face.features[:, : bank.size] ** 2), face.angles, face.weights)


@data.cached
def sweep_locations(split: str, run: str, _: str) -> fp.Location:
    return each_shot(locate_shot, sweep(split, run))


def locations(split: str, run: str) -> fp.Location:
    return sweep_locations(split, run, version(fp.default_recognizer().graph))


@data.cached
def sweep_faces(split: str, run: str, features: str, landmarks: str, _: str) -> fp.Face:
    def describe(recognizer: fp.Recognizer, image: Array, at: fp.Location) -> fp.Face:
        if features == "jets":
            face = papers_jets(image / 255, at)
        else:
            face = fp.describe(recognizer.describer, image / 255, at)
        return fp.Face(face.features, face.angles, face.weights * at.found)

    shots = sweep(split, run)
    where = each_shot(true_location, shots) if landmarks == "true" else locations(split, run)
    return each_shot(describe, shots.image, where)


def faces(split: str, run: str, features: str, landmarks: str = "automatic") -> fp.Face:
    """Faces with leading axes (heads, poses). One that was not found has no weights."""
    recognizer = fp.default_recognizer()
    used = recognizer.graph, None if features == "jets" else recognizer.describer
    return sweep_faces(split, run, features, landmarks, version(used))
