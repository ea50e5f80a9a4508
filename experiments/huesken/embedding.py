"""Implicit models over any features, on P1: dlib's embedding, aligned by our locator."""

from collections.abc import Sequence
from pathlib import Path

import jax
import numpy as np
from PIL import Image

import facepose_jax as fp
from experiments import data, protocols
from experiments.findings import Findings, counted, panels, table
from experiments.huesken.faces import version
from experiments.peers.dlib_faces import Dlib
from facepose_jax import metrics
from facepose_jax.core.trees import take
from facepose_jax.features.upright import upright_angles, upright_frame
from facepose_jax.gallery import Adapted, Implicit, Templates
from facepose_jax.plots import plot_det

# dlib's chip is 150 pixels a side. Its network, which knows few profiles, does best on them with
# the face closer than dlib's own 122 pixels and the chip centred just behind the nose.
_CHIP, _FACE_PIXELS = 150, 145
_MIDDLE = np.array([[0, -0.05, 0.36]])


def chip(photo: Image.Image, location: fp.Location) -> np.ndarray:
    """The upright face as dlib's network expects it."""
    frame, middle = upright_frame(location), location.placement.project(_MIDDLE)
    corners = np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]]) * _CHIP / _FACE_PIXELS / 2
    quad = np.asarray(frame.to_image(frame.to_crop(middle) + corners)).ravel() + 0.5
    large = photo.transform((2 * _CHIP,) * 2, Image.Transform.QUAD, quad, Image.Resampling.BILINEAR)
    return np.asarray(large.reduce(2))


def _embedder() -> protocols.Describe:
    network = Dlib().network

    def embed(result: fp.Result) -> fp.Face:
        aligned = chip(Image.open(result.photo), result.location)
        embedding = np.array([network.compute_face_descriptor(aligned)], np.float32)
        return fp.Face(embedding, np.asarray(upright_angles(result.location)), np.ones(1, "f4"))

    return embed


def _embed_people(people: Sequence[Sequence[Path]]) -> fp.Face:
    faces = protocols.faces_in([path for paths in people for path in paths], _embedder())
    return take(faces, np.arange(len(faces.angles)).reshape(len(people), -1))


@data.cached
def dlib_population(_: str) -> fp.Face:
    """London's training people, as (people, views)."""
    return _embed_people([data.london(person) for person in data.people("london", "train")])


@data.cached
def dlib_p1(split: str, _: str) -> protocols.P1:
    return protocols.p1_faces(split, _embedder())


def run(split: str) -> Findings:
    graph = version(fp.default_recognizer().graph)
    p1, population, basis = dlib_p1(split, graph), dlib_population(graph), fp.implicit.yaw_pieces(5)
    prior = fp.implicit.learn_prior(basis, population, jax.random.key(0))
    kinds = {
        "templates": Templates(),
        "piecewise model": Implicit(basis),
        "piecewise model with prior": Adapted(prior),
    }
    (figure, (axes,)), rows, curves = (
        panels(["All photos"], "False accepts", "False rejects"),
        [],
        {},
    )
    for name, kind in kinds.items():
        scores = [protocols.match(kind, views, p1.probes) for views in p1.views]
        rates = [metrics.rank_error(each, p1.truth) for each in scores]
        rows.append(
            [name, *map(counted, [*rates, metrics.frr_at_far(scores[-1], p1.truth, 0.01).frr])]
        )
        curves[name] = metrics.error_curve(scores[-1], p1.truth)
    plot_det(curves, axes=axes)
    heads = ["Gallery", "Rank 1, one photo", "three photos", "all photos", "FRR at 1%, all photos"]
    return Findings([table(f"dlib's embedding on P1: {len(p1.truth)} probes", heads, rows)], figure)
