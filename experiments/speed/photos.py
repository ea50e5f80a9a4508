"""From 384x288 photos to landmarks and to names, in Python and on the command line."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

import jax
import numpy as np
from PIL import Image

import facepose_jax as fp
from experiments import data, protocols
from experiments.benchmark import Row
from experiments.benchmark.recognition import facepose
from experiments.peers.face_mesh import mediapipe_mesh
from experiments.speed.timing import against, race, seconds

_PHOTOS, _BATCH, _FILES, _CORES = 160, 16, 1000, os.cpu_count()


@cache
def _dlib() -> object:
    from experiments.peers.dlib_faces import Dlib

    return Dlib()


def _embed(photo: np.ndarray | Path) -> bool:
    pixels = np.asarray(Image.open(photo)) if isinstance(photo, Path) else photo
    return _dlib().embed([pixels])[1][0]


def _mediapipe(paths: list[Path], processes: int) -> float:
    with ThreadPoolExecutor(processes) as pool:
        times = [own for _, own in pool.map(mediapipe_mesh, [paths * 3] * processes)]
    return 1000 * np.median(times) / processes


def _landmark_rows(paths: list[Path], peers: bool) -> list[Row]:
    graph, gray = fp.default_recognizer().graph, np.stack(list(map(fp.read_image, paths)))
    one, many = (partial(jax.jit(f), graph) for f in (fp.locate, jax.vmap(fp.locate, (None, 0))))
    pool, batches, times = ThreadPoolExecutor(_CORES), np.split(gray, _PHOTOS // _BATCH), []
    jobs = (
        lambda: [jax.block_until_ready(one(image)) for image in gray],
        lambda: list(map(many, batches)),
        lambda: list(pool.map(lambda batch: jax.block_until_ready(many(batch)), batches)),
    )
    for _ in range(3):
        theirs = [_mediapipe(paths, n) for n in (1, _CORES) if peers]
        times.append([*race(*jobs, items=_PHOTOS, rounds=1), *theirs])
    single, batched, threaded, *theirs = np.median(times, axis=0)
    both = dict(zip(("MediaPipe", "a_process_a_core"), theirs, strict=False))
    return [
        Row(
            "Landmarks and pose, one photo",
            ">= 1x",
            *against(single, **dict(list(both.items())[:1])),
        ),
        Row(f"The same in batches of {_BATCH}", "", *against(batched, **both)),
        Row("The same with a thread a core", ">= 2x", *against(threaded, **both)),
    ]


def _identity_rows(gallery: Path, files: list[Path], peers: bool) -> list[Row]:
    roster, photos = (
        fp.load(gallery, fp.Roster),
        [np.asarray(Image.open(p)) for p in files[:_PHOTOS]],
    )
    jobs = [
        lambda: list(fp.identify(roster, photos)),
        partial(facepose, "identify", gallery, *files),
    ]
    counts, names = [_PHOTOS, _FILES], ("dlib", "a_process_a_core")
    with ProcessPoolExecutor(_CORES, get_context("spawn")) as pool:
        if peers:
            # Only photos in which it finds a face: the others would spare it the embedding.
            usable = [path for path in files[:60] if _embed(path)][:24]
            for own in ([np.asarray(Image.open(path)) for path in usable], usable):
                jobs += [lambda x=own, run=run: list(run(_embed, x)) for run in (map, pool.map)]
                counts += [len(own)] * 2
        python, command, *theirs = race(*jobs, rounds=3) / counts
    decoded, from_files = (dict(zip(names, x, strict=False)) for x in (theirs[:2], theirs[2:]))
    return [
        Row("Decoded photo to identity", ">= 30x", *against(python, **decoded)),
        Row(
            f"`facepose identify`, {_FILES:,} files, a photo",
            ">= 20x",
            *against(command, **from_files),
        ),
    ]


def _command_rows(gallery: Path, people: Path, photo: Path) -> list[Row]:
    commands = {
        "`identify`, one photo": ("identify", gallery, photo),
        "`locate`, one photo": ("locate", photo),
        "`synthesize`": (
            "synthesize",
            next(people.glob("*/*+0+0.jpg")),
            "--out",
            gallery.with_suffix(".png"),
        ),
        "`list`": ("list", gallery),
    }
    bare = partial(
        subprocess.run,
        [sys.executable, "-c", "import jax; jax.jit(lambda x: x + 1)(1.0)"],
        check=True,
    )
    rows = []
    for name, arguments in commands.items():
        os.environ["FACEPOSE_COMPILED"] = str(gallery.with_name(arguments[0]))
        first = facepose(*arguments)
        again, least = race(partial(facepose, *arguments), bare, rounds=2) / 1000
        figures = f"{again:.1f} s, {again / least:.1f}x; "
        figures += f"first run {first.seconds:.1f} s, {first.peak_bytes / 1e9:.1f} GB"
        target = "<= 3x" if arguments[0] == "identify" else ""
        rows.append(
            Row(f"{name}, whole process", target, figures, f"JAX jitting an addition {least:.1f} s")
        )
    return rows


def rows(peers: bool) -> list[Row]:
    files = [photo.path for photo in data.pointing("test")[:_FILES]]
    with tempfile.TemporaryDirectory() as folder:
        gallery, people = Path(folder) / "gallery", Path(folder) / "people"
        os.environ["FACEPOSE_COMPILED"] = str(gallery.with_name("enroll"))
        protocols.link_folder(enrolled := protocols.p1_photos("test")[0], people)
        first, again = (
            seconds(partial(facepose, "enroll", path, people))
            for path in (gallery.with_name("first"), gallery)
        )
        enrolling = Row(
            f"`enroll`, {len(enrolled)} files, whole process",
            "",
            f"{again:.1f} s; first run {first:.1f} s",
        )
        commands = _command_rows(gallery, people, files[0])
        os.environ["FACEPOSE_COMPILED"] = str(gallery.with_name("identify"))
        return [
            *_landmark_rows(files[::6][:_PHOTOS], peers),
            *_identity_rows(gallery, files, peers),
            *commands,
            enrolling,
        ]
