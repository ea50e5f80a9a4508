"""Verification of listed pairs of photos, in two folds."""

from collections.abc import Callable, Sequence
from functools import partial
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


def accuracies(scores: np.ndarray, same: np.ndarray) -> str:
    """With each half judged at the other's best threshold, and with all at the best one.

    A pair without a score is an error.
    """

    def right(part: slice, threshold: float) -> float:
        return np.mean((np.isfinite(scores) & ((scores >= threshold) == same))[part])

    def best(part: slice) -> float:
        return max(scores[part], key=partial(right, part))

    first, second, both = np.s_[: len(same) // 2, len(same) // 2 :, :]
    crossed = (right(first, best(second)) + right(second, best(first))) / 2
    return f"{crossed:.2%} ({right(both, best(both)):.2%} at the best threshold)"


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
        return accuracies(np.nan_to_num(cosines, nan=-np.inf), same)

    return Row(title, target, accuracies(np.concatenate(scores), same), system.opencv(theirs))
