"""Time per decoded 384x288 photo, after compilation."""

import time
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np
from PIL import Image

import facepose_jax as fp
from experiments import protocols
from experiments.benchmark import Row
from experiments.peers.face_mesh import mediapipe_mesh

PHOTOS, BATCH = 160, 16


def milliseconds(job: Callable[[], object], items: int) -> float:
    """The time for each of a job's items: the median of five runs after a first one."""
    seconds = []
    for _ in range(6):
        start = time.perf_counter()
        jax.block_until_ready(job())
        seconds.append(time.perf_counter() - start)
    return 1000 * float(np.median(seconds[1:])) / items


def speed_rows(split: str, gallery: Path, peers: bool) -> list[Row]:
    paths = [photo.path for photo in protocols.p1_photos(split)[1][::2][:PHOTOS]]
    photos, roster = [np.asarray(Image.open(path)) for path in paths], fp.load(gallery, fp.Roster)
    graph, gray = roster.recognizer.graph, np.stack([fp.read_image(photo) for photo in photos])
    one, many = jax.jit(fp.locate), jax.jit(jax.vmap(fp.locate, (None, 0)))
    identity = milliseconds(lambda: list(fp.identify(roster, photos)), PHOTOS)
    batched = milliseconds(
        lambda: [many(graph, b) for b in np.split(gray, PHOTOS // BATCH)], PHOTOS
    )
    single = milliseconds(
        lambda: [jax.block_until_ready(one(graph, image)) for image in gray], PHOTOS
    )
    dlib = mediapipe = ratio = ""
    if peers:
        from experiments.peers.dlib_faces import Dlib

        peer = Dlib()
        # Only photos in which it finds a face: the others would spare it the embedding.
        usable = [
            photo for photo, found in zip(photos, peer.embed(photos)[1], strict=True) if found
        ][:32]
        theirs = milliseconds(lambda: peer.embed(usable), len(usable))
        dlib, ratio = f"dlib {theirs:.0f} ms", f", {theirs / identity:.0f}x"
        mediapipe = f"MediaPipe {1000 * np.median(mediapipe_mesh(paths)[1]):.2f} ms"
    return [
        Row("Decoded photo to identity, batched", ">= 10x dlib", f"{identity:.2f} ms{ratio}", dlib),
        Row(f"Landmarks and pose, batches of {BATCH}", "", f"{batched:.2f} ms", mediapipe),
        Row("Landmarks and pose, one photo", "", f"{single:.2f} ms", mediapipe),
    ]
