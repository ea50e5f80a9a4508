"""LFW's news photos: its pairs, and an open-set protocol."""

from collections import defaultdict
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import facepose_jax as fp
from experiments import data, protocols
from experiments.benchmark import GABOR, Row, System
from experiments.everyday.pairs import Pair, pair_row

_CENTRE, _SUBJECT, _STRANGERS = (50, 50, 200, 200), (75, 65, 175, 185), 600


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


def _open_set_rows(system: System) -> list[Row]:
    enrolled, probes, strangers = open_set()
    people = {name: list(map(central, own)) for name, own in enrolled.items()}
    done = fp.enroll(people, recognizer=system.recognizer, report=lambda _: None)
    truth = np.array([name for name, own in probes.items() for _ in own])
    paths = [path for own in probes.values() for path in own] + strangers
    answers = list(fp.identify(done.roster, map(central, paths)))

    def rates(names: list[str]) -> str:
        own, others = np.split(np.array(names), [len(truth)])
        wrong = (own != truth) & (own != "")
        return f"{np.mean(own == truth):.1%}, {np.mean(wrong):.1%} and {np.mean(others != ''):.2%}"

    def theirs(peer: Any) -> str:
        scores = peer.scores(people.values(), map(central, paths))
        return rates(
            [list(people)[x.argmax()] if x.max() >= peer.threshold else "" for x in scores]
        )

    thrown_out = sum(result.status == "someone_else" for result in done.skipped)
    photos = sum(map(len, enrolled.values()))
    return [
        Row(
            "LFW open set: right photos left out as somebody else's, and for any reason",
            "<= 0.5%",
            f"{thrown_out / photos:.1%} and {len(done.skipped) / photos:.1%}",
        ),
        Row(
            "LFW open set: right people named, wrongly named, and strangers named",
            f"{system.target('>= 40%', '>= 98.5%')}; strangers <= 1%",
            rates([answer.match or "" for answer in answers]),
            system.opencv(theirs),
        ),
    ]


def _pairs() -> list[Pair]:
    people, pairs = photos_by_name(), []
    path_of = {(name, int(p.stem[-4:])): p for name, own in people.items() for p in own}
    for words in map(str.split, (data.root() / "lfw" / "pairs.txt").read_text().splitlines()[1:]):
        a, i, b, j = words if len(words) == 4 else (*words[:2], words[0], words[2])
        pairs.append(Pair(path_of[a, int(i)], path_of[b, int(j)], a == b))
    return pairs


def _faces_in_box(paths: list[Path], recognizer: fp.Recognizer) -> fp.Face:
    return protocols.faces_in(paths, recognizer=recognizer, boxes=[_SUBJECT] * len(paths))


def _central_faces(paths: list[Path], recognizer: fp.Recognizer) -> fp.Face:
    """Of each photo's large faces, the nearest to its middle, as the peer takes it."""

    def offset(result: fp.Result) -> float:
        return (
            0
            if result.face is None
            else np.hypot(*(result.location.box.reshape(2, 2).mean(0) - 125))
        )

    results = fp.examine(paths, recognizer=recognizer, max_faces=3, smallest_face=40)
    chosen = [min(own, key=offset) for _, own in groupby(results, lambda result: result.photo)]
    return protocols.faces_in(chosen, recognizer=recognizer)


def rows(_: str, system: System = GABOR) -> list[Row]:
    target = system.target(">= 90%", ">= 99.5%")
    subjects = _central_faces if system.name == "sface" else _faces_in_box
    return [*_open_set_rows(system), pair_row("LFW pairs", target, _pairs(), system, subjects)]
