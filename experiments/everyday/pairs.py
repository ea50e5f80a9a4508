"""Verification of listed pairs of photos, in two folds."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import facepose_jax as fp
from experiments import protocols
from experiments.benchmark import Row, System
from facepose_jax.core import stack, take


class Pair(NamedTuple):
    a: Path
    b: Path
    same: bool


def accuracy(scores: np.ndarray, same: np.ndarray) -> float:
    """Each half is judged at the other's best threshold. A pair without a score is an error."""
    folds, same = scores.reshape(2, -1), same.reshape(2, -1)

    def right(fold: int, threshold: float) -> float:
        return np.mean(np.isfinite(folds[fold]) & ((folds[fold] >= threshold) == same[fold]))

    best = [max(folds[fold], key=lambda t, fold=fold: right(fold, t)) for fold in (0, 1)]
    return (right(0, best[1]) + right(1, best[0])) / 2


def pair_row(
    title: str,
    target: str,
    pairs: Sequence[Pair],
    system: System,
    faces_in: Callable[..., fp.Face] = protocols.faces_in,
) -> Row:
    """A pair's score is the mean of enrolling either photo."""
    paths, recognizer = sorted({path for pair in pairs for path in pair[:2]}), system.recognizer
    faces = faces_in(paths, recognizer=recognizer)
    index = np.array([[paths.index(path) for path in pair[:2]] for pair in pairs])
    kind, scores = recognizer.kind(recognizer.default_model), []
    for part in np.split(index, len(index) // 50):
        ways = [part, part[:, ::-1]]
        both = [protocols.match(kind, take(faces, x[:, :1]), take(faces, x[:, 1])) for x in ways]
        scores.append(np.diagonal(stack(both), 0, 1, 2).mean(axis=0))
    same = np.array([pair.same for pair in pairs])

    def theirs(peer: Any) -> str:
        cosines = np.prod(peer.embed(paths)[index], axis=1).sum(axis=1)
        return f"{accuracy(np.nan_to_num(cosines, nan=-np.inf), same):.2%}"

    ours = f"{accuracy(np.concatenate(scores), same):.2%}"
    return Row(title, target, ours, system.opencv(theirs))
