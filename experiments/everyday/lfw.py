"""LFW's news photos: its pairs, and an open-set protocol."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

import facepose_jax as fp
from experiments import data, protocols
from experiments.benchmark import Row
from facepose_jax.core import stack, take

_CENTRE, _STRANGERS = (50, 50, 200, 200), 600


def photos_by_name() -> dict[str, list[Path]]:
    people = defaultdict(list)
    for path in sorted((data.root() / "lfw").rglob("*.jpg")):
        people[path.parent.name].append(path)
    return dict(people)


def central(path: Path) -> Image.Image:
    return Image.open(path).crop(_CENTRE)


def open_set() -> tuple[dict[str, list[Path]], dict[str, list[Path]], list[Path]]:
    """Photos to enrol, later photos of the same people, and strangers."""
    people = photos_by_name()
    many = {name: own for name, own in people.items() if len(own) >= 6}
    strangers = [own[0] for name, own in people.items() if name not in many][:_STRANGERS]
    enrolled, probes = ({name: own[s] for name, own in many.items()} for s in np.s_[:3, 3:8])
    return enrolled, probes, strangers


def _open_set_rows() -> list[Row]:
    enrolled, probes, strangers = open_set()
    done = fp.enroll({n: map(central, own) for n, own in enrolled.items()}, report=lambda _: None)
    truth = np.array([name for name, own in probes.items() for _ in own])
    paths = [path for own in probes.values() for path in own] + strangers
    answers = list(fp.identify(done.roster, map(central, paths)))
    names = np.array([answer.match or "" for answer in answers])
    own, others = np.split(names, [len(truth)])
    thrown_out = sum(result.status == "someone_else" for result in done.skipped)
    photos = sum(map(len, enrolled.values()))
    return [
        Row(
            "LFW open set: right photos left out as somebody else's, and for any reason",
            "<= 0.5%",
            f"{thrown_out / photos:.1%} and {len(done.skipped) / photos:.1%}",
        ),
        Row("LFW open set: strangers named", "<= 1%", f"{np.mean(others != ''):.2%}"),
        Row(
            "LFW open set: right people named, and wrongly named",
            ">= 40%",
            f"{np.mean(own == truth):.1%} and {np.mean((own != truth) & (own != '')):.1%}",
        ),
    ]


def _pair_row() -> Row:
    """Each fold is judged at the other's best threshold. A pair without a face is an error."""
    people, pairs = photos_by_name(), []
    path_of = {(name, int(p.stem[-4:])): p for name, own in people.items() for p in own}
    for words in map(str.split, (data.root() / "lfw" / "pairs.txt").read_text().splitlines()[1:]):
        a, i, b, j = words if len(words) == 4 else (*words[:2], words[0], words[2])
        pairs.append((path_of[a, int(i)], path_of[b, int(j)], a == b))
    paths = sorted({path for pair in pairs for path in pair[:2]})
    faces = protocols.faces_in(paths, boxes=[(75, 65, 175, 185)] * len(paths))
    index = np.array([[paths.index(path) for path in pair[:2]] for pair in pairs])
    kind, scores = fp.default_recognizer().kind("piecewise"), []
    for part in np.split(index, len(index) // 50):
        ways = [part, part[:, ::-1]]
        both = [protocols.match(kind, take(faces, x[:, :1]), take(faces, x[:, 1])) for x in ways]
        scores.append(np.diagonal(stack(both), 0, 1, 2).mean(axis=0))
    folds = np.concatenate(scores).reshape(2, -1)
    same = np.array([pair[2] for pair in pairs]).reshape(2, -1)

    def accuracy(fold: int, threshold: float) -> float:
        return np.mean(np.isfinite(folds[fold]) & ((folds[fold] >= threshold) == same[fold]))

    best = [max(folds[fold], key=lambda t, fold=fold: accuracy(fold, t)) for fold in (0, 1)]
    return Row("LFW pairs", ">= 90%", f"{(accuracy(0, best[1]) + accuracy(1, best[0])) / 2:.1%}")


def rows(_: str) -> list[Row]:
    return [*_open_set_rows(), _pair_row()]
