"""P1 through the command line from the JPEG files, P1-small and ORL."""

import json
import os
import shutil
import subprocess
import sys
import time
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

import facepose_jax as fp
from experiments import data, protocols
from experiments.benchmark import Row


class Run(NamedTuple):
    output: str
    seconds: float
    peak_bytes: int


def facepose(*arguments: object) -> Run:
    start = time.perf_counter()
    command = [sys.executable, "-m", "facepose_jax", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"facepose {arguments[0]} failed")
    return Run(output, time.perf_counter() - start, 1024 * usage.ru_maxrss)


def rank1_error(scores: np.ndarray, truth: np.ndarray) -> str:
    return f"{fp.metrics.rank_error(scores, truth).value:.1%}"


def _frr(scores: np.ndarray, truth: np.ndarray) -> str:
    return f"{fp.metrics.frr_at_far(scores, truth, 0.01).frr.value:.1%}"


class Answers(NamedTuple):
    """What `facepose identify` said, with the scores as (probes, people)."""

    scores: np.ndarray
    seconds: float


def identify(gallery: Path, paths: list[Path], names: np.ndarray) -> Answers:
    run = facepose("identify", gallery, *paths, "--json", "--top", len(names))
    lines = [json.loads(line) for line in run.output.splitlines()]
    ranked = [{c["name"]: c["score"] for c in line["candidates"]} for line in lines]
    scores = np.array([[row.get(name, -np.inf) for name in names] for row in ranked])
    return Answers(scores, run.seconds)


def _dlib(enrolled: list, probes: list, small: list, truth: np.ndarray) -> list[str]:
    from experiments.peers.dlib_faces import Dlib, nearest_photo_scores

    peer, owners = Dlib(), np.array([photo.person for photo in enrolled])
    (known, known_found), (asked, asked_found) = (
        peer.embed([np.asarray(Image.open(p.path)) for p in photos], [p.box for p in photos])
        for photos in (enrolled, probes)
    )
    boxed = nearest_photo_scores(known, owners, asked)
    known, asked = (
        np.where(known_found[:, None], known, np.nan),
        np.where(asked_found[:, None], asked, np.nan),
    )
    alone = nearest_photo_scores(known, owners, asked)
    # Its detector needs faces 80 pixels wide, so it gets the small probes at twice their size.
    doubled = [np.asarray(probe.resize((2 * probe.width, 2 * probe.height))) for probe in small]
    tiny = nearest_photo_scores(known, owners, peer.embed(doubled)[0])
    return [
        f"dlib {rank1_error(alone, truth)}, or {rank1_error(boxed, truth)} given boxes",
        f"dlib {_frr(boxed, truth)} given boxes",
        f"dlib {rank1_error(tiny, truth)}",
    ]


def recognition_rows(split: str, gallery: Path, peers: bool) -> list[Row]:
    enrolled, probes = protocols.p1_photos(split)
    names, paths = np.unique([p.person for p in enrolled]), [photo.path for photo in probes]
    truth = np.searchsorted(names, [photo.person for photo in probes])
    protocols.link_folder(enrolled, folder := gallery.with_name("people"))
    small = protocols.small_probes(probes, split)
    small_paths = [gallery.with_name(f"small{index}.png") for index in range(len(small))]
    for probe, path in zip(small, small_paths, strict=True):
        probe.save(path, compress_level=1)

    enrolment = facepose("enroll", gallery, folder)
    answers = identify(gallery, paths, names)
    scores, small_scores = answers.scores, identify(gallery, small_paths, names).scores
    dlib = _dlib(enrolled, probes, small, truth) if peers else [""] * 3
    rows = [
        Row("P1 rank-1 error", "<= 1%", rank1_error(scores, truth), dlib[0]),
        Row("P1 FRR at FAR 1%", "<= 5%", _frr(scores, truth), dlib[1]),
        Row("P1-small rank-1 error", "<= 8%", rank1_error(small_scores, truth), dlib[2]),
        Row("Memory, enrolling P1", "<= 2 GB", f"{enrolment.peak_bytes / 1e9:.2f} GB"),
    ]
    three = list(filter(protocols.is_among_three, enrolled))
    for name, target, photos in (
        ("three photos", "<= 10%", three),
        ("one photo", "", [photo for photo in three if photo.yaw == 0]),
    ):
        protocols.link_folder(photos, few := gallery.with_name(name))
        facepose("enroll", few.with_suffix(".facepose"), few)
        answers = identify(few.with_suffix(".facepose"), paths, names)
        rows.append(
            Row(f"P1 rank-1 error, {name} a person", target, rank1_error(answers.scores, truth))
        )
    for model in ("linear", "templates"):
        other = gallery.with_name(model)
        other.write_bytes(gallery.read_bytes())
        facepose("enroll", other, folder, "--model", model)
        scores = identify(other, paths, names).scores
        figures = f"{rank1_error(scores, truth)} and {_frr(scores, truth)}"
        rows.append(Row(f"P1 rank-1 error and FRR, `--model {model}`", "", figures))
    return rows


def orl_rows(folder: Path) -> list[Row]:
    """A camera that nothing was fitted or tuned on: enrol images 1 to 5, probe with 6 to 10."""
    names = np.array([f"s{person}" for person in range(1, 41)])
    for name, image in product(names, range(1, 6)):
        (folder / name).mkdir(parents=True, exist_ok=True)
        shutil.copy(data.root() / "orl" / name / f"{image}.pgm", folder / name)
    facepose("enroll", gallery := folder.with_suffix(".facepose"), folder)
    paths = [data.root() / "orl" / name / f"{i}.pgm" for name, i in product(names, range(6, 11))]
    answers = identify(gallery, paths, names)
    truth = np.repeat(np.arange(len(names)), 5)
    return [Row("ORL rank-1 error", "", rank1_error(answers.scores, truth))]
