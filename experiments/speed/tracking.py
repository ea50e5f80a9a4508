"""Time per frame of a 384x288 video of a turning head: tracked, and located afresh."""

from functools import partial

import jax
import numpy as np
from PIL import Image

import facepose_jax as fp
from experiments.benchmark import Row
from experiments.speed.timing import race
from facepose_jax.core.sampling import to_gray
from facepose_jax.detection import SearchOptions
from facepose_jax.detection.tracking import Tracker
from facepose_jax.recognition.describing import describe_detection

_FRAMES = 100


def rows(_: bool) -> list[Row]:
    recognizer, model = fp.default_recognizer(), fp.default_head_model()
    head = jax.jit(fp.synthetic.random_head)(model, jax.random.key(0))
    shoot = jax.jit(partial(fp.synthetic.random_photo, shape=(288, 384), variety=0.5))
    turn = np.linspace(-1, 1, _FRAMES)
    poses = np.radians(np.column_stack([90 * turn, 15 * np.sin(6 * turn), 0 * turn]))
    shots = [shoot(model, head, pose, jax.random.key(0)) for pose in poses]
    frames = [to_gray(photo) for photo, _ in shots]
    images = [Image.fromarray(np.uint8(255 * frame)) for frame in frames]
    locate, track = jax.jit(fp.locate), jax.jit(fp.track)

    def afresh() -> list[fp.Location]:
        return [jax.block_until_ready(locate(recognizer.graph, frame)) for frame in frames]

    def tracked() -> list[fp.Location]:
        found = [locate(recognizer.graph, frames[0])]
        for frame in frames[1:]:
            found.append(jax.block_until_ready(track(recognizer.graph, frame, found[-1].placement)))
        return found

    def described() -> list[fp.Face]:
        tracker = Tracker(recognizer.locator, recognizer.graph, SearchOptions())
        return [describe_detection(recognizer.describer, x, *tracker(x)) for x in images]

    def error(found: list[fp.Location]) -> str:
        misses = [
            np.linalg.norm(at.landmarks - truth.landmarks, axis=1)[truth.visible].mean()
            / truth.placement.size
            for at, (_, truth) in zip(found, shots, strict=True)
        ]
        return f"{np.mean(misses):.2%}"

    jobs = {
        "Tracking, per frame": (tracked, afresh),
        "The same with features, from decoded frames": (
            described,
            lambda: [list(fp.examine([image])) for image in images],
        ),
    }
    times = []
    for (what, both), target in zip(jobs.items(), (">= 3x", ""), strict=True):
        quick, slow = race(*both, items=_FRAMES, rounds=3)
        times.append(
            Row(what, target, f"{quick:.2f} ms, {slow / quick:.1f}x", f"afresh {slow:.2f} ms")
        )
    return [
        *times,
        Row(
            "Its landmark error, of the face's width",
            "",
            error(tracked()),
            f"afresh {error(afresh())}",
        ),
    ]
