"""P1 and P4 for a pretrained network, beside OpenCV's pipeline for the same one."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np

import facepose_jax as fp
from experiments import data, protocols
from experiments.benchmark import Row, System
from facepose_jax.core import take


def p4_protocol(split: str, views: Sequence[int]) -> tuple[list[Path], list[Path], np.ndarray]:
    """Everybody's neutral frontal photo, their photos at these indices, and whose each is."""
    people = [data.london(person) for person in data.people("london", split)]
    probes = [own[view] for own in people for view in views]
    return [own[2] for own in people], probes, np.arange(len(people)).repeat(len(views))


def errors(scores: np.ndarray, truth: np.ndarray) -> str:
    """The rank-1 error, and the FRR at a FAR of 0.1%."""
    rank, point = fp.metrics.rank_error(scores, truth), fp.metrics.frr_at_far(scores, truth, 1e-3)
    return f"{rank.value:.1%} and {point.frr.value:.1%}"


def _row(
    title: str, target: str, system: System, people: list, probes: list, truth: np.ndarray
) -> Row:
    recognizer = system.recognizer
    views, faces = (protocols.faces_in(x, recognizer=recognizer) for x in (chain(*people), probes))
    views = take(views, np.arange(len(views.angles)).reshape(len(people), -1))
    ours = protocols.match(recognizer.kind(recognizer.default_model), views, faces)
    peer = system.opencv(lambda peer: errors(peer.scores(people, probes), truth))
    return Row(f"{title}: rank-1 error, and FRR at FAR 0.1%", target, errors(ours, truth), peer)


def pretrained_rows(split: str, system: System) -> list[Row]:
    rows = []
    for name, views, target in ("three-quarter", (6, 8), ""), ("profile", (5, 9), "0% and <= 2%"):
        frontal, probes, truth = p4_protocol(split, views)
        rows.append(_row(f"P4 {name}", target, system, [[x] for x in frontal], probes, truth))
    enrolled, later = protocols.p1_photos(split)
    names = sorted({photo.person for photo in enrolled})
    probes, truth = [x.path for x in later], np.array([names.index(x.person) for x in later])
    frontal = [photo for photo in enrolled if photo.yaw == photo.pitch == 0]
    for title, photos in ("P1", enrolled), ("P1, one photo a person", frontal):
        people = [[x.path for x in photos if x.person == name] for name in names]
        rows.append(_row(title, "", system, people, probes, truth))
    return rows
