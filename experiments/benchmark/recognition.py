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


def _error(scores: np.ndarray, genuine: np.ndarray) -> str:
    return f"{protocols.rank1_error(scores, genuine):.1%}"


def _frr(scores: np.ndarray, genuine: np.ndarray) -> str:
    return f"{protocols.frr_at_far(scores, genuine, 0.01):.1%}"


def _strangers_named(scores: np.ndarray, genuine: np.ndarray) -> str:
    """How often a probe would get a name if its own person were not enrolled."""
    threshold = fp.default_recognizer().threshold(scores.shape[1] - 1)
    return f"{np.mean(np.where(genuine, -np.inf, scores).max(axis=1) >= threshold):.1%}"


def _decisions(
    protocol: str, scores: np.ndarray, genuine: np.ndarray, matches: list, truth: np.ndarray
) -> list[Row]:
    right, unknown = np.mean(np.array(matches) == truth), np.mean([m is None for m in matches])
    return [
        Row(f"{protocol} `match` right, and unknown", "", f"{right:.1%} and {unknown:.1%}"),
        Row(f"{protocol} strangers given a name", "", _strangers_named(scores, genuine)),
    ]


def _identify(gallery: Path, paths: list[Path], names: np.ndarray) -> tuple[np.ndarray, list, Run]:
    """Scores (probes, people) and matches."""
    run = facepose("identify", gallery, *paths, "--json", "--top", len(names))
    lines = [json.loads(line) for line in run.output.splitlines()]
    ranked = [{c["name"]: c["score"] for c in line["candidates"]} for line in lines]
    scores = np.array([[row.get(name, -np.inf) for name in names] for row in ranked])
    return scores, [line["match"] for line in lines], run


def _dlib(enrolled: list, probes: list, small: list, genuine: np.ndarray) -> list[str]:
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
        f"dlib {_error(alone, genuine)}, or {_error(boxed, genuine)} given boxes",
        f"dlib {_frr(boxed, genuine)} given boxes",
        f"dlib {_error(tiny, genuine)}",
    ]


def recognition_rows(split: str, gallery: Path, peers: bool) -> list[Row]:
    enrolled, probes = protocols.p1_photos(split)
    names, truth = np.unique([p.person for p in enrolled]), np.array([p.person for p in probes])
    genuine, paths = truth[:, None] == names, [photo.path for photo in probes]
    protocols.link_folder(enrolled, folder := gallery.with_name("people"))
    small = protocols.small_probes(probes, split)
    small_paths = [gallery.with_name(f"small{index}.png") for index in range(len(small))]
    for probe, path in zip(small, small_paths, strict=True):
        probe.save(path, compress_level=1)

    enrolment = facepose("enroll", gallery, folder)
    scores, matches, identification = _identify(gallery, paths, names)
    small_scores, _, _ = _identify(gallery, small_paths, names)
    dlib = _dlib(enrolled, probes, small, genuine) if peers else [""] * 3
    rows = [
        Row("P1 rank-1 error", "<= 2%", _error(scores, genuine), dlib[0]),
        Row(
            "P1 FRR at FAR 1%",
            "<= 5%",
            _frr(scores, genuine),
            dlib[1],
        ),
        Row(
            "P1-small rank-1 error",
            "<= 8%",
            _error(small_scores, genuine),
            dlib[2],
        ),
        *_decisions("P1", scores, genuine, matches, truth),
        Row("Memory, enrolling P1", "<= 2 GB", f"{enrolment.peak_bytes / 1e9:.2f} GB"),
        Row(f"`facepose enroll`, {len(enrolled)} JPEG files", "", f"{enrolment.seconds:.1f} s"),
        Row(f"`facepose identify`, {len(paths)} JPEG files", "", f"{identification.seconds:.1f} s"),
        Row(
            "`facepose identify`, one file",
            "",
            f"{facepose('identify', gallery, paths[0]).seconds:.1f} s",
        ),
    ]
    for model in ("linear", "templates"):
        other = gallery.with_name(model)
        other.write_bytes(gallery.read_bytes())
        facepose("enroll", other, folder, "--model", model)
        scores, _, _ = _identify(other, paths, names)
        figures = f"{_error(scores, genuine)} and {_frr(scores, genuine)}"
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
    scores, matches, _ = _identify(gallery, paths, names)
    truth = np.repeat(names, 5)
    genuine = truth[:, None] == names
    return [
        Row("ORL rank-1 error", "", _error(scores, genuine)),
        *_decisions("ORL", scores, genuine, matches, truth),
    ]
