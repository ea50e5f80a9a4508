"""P3 and P4: London's frontal landmarks, and enrolment from one photo."""

from pathlib import Path

import numpy as np

import facepose_jax as fp
from experiments import data
from experiments.benchmark import Row
from experiments.benchmark.recognition import facepose, identify
from experiments.peers.face_mesh import mediapipe_mesh
from experiments.training.london_evidence import ANCHORS
from facepose_jax.recognition.recognizer import DEFAULT_MODEL

_CORNERS = list(ANCHORS)[:6]
_SMILING = {"three-quarter": (6, 8), "profile": (5, 9)}
_TARGETS = {(DEFAULT_MODEL, "three-quarter"): ">= 95%", ("profile", "profile"): ">= 60% and >= 80%"}


def p3_rows(split: str, peers: bool, recognizer: fp.Recognizer | None = None) -> list[Row]:
    people = data.people("london", split)
    paths = [data.london(person)[2] for person in people]
    theirs, _, published = zip(*(ANCHORS[name] for name in _CORNERS), strict=True)
    truth = np.stack([data.london_landmarks(person)[list(published)] for person in people]) - 0.5

    def error(points: np.ndarray) -> str:
        eyes = np.linalg.norm(truth[:, 0] - truth[:, 3], axis=1, keepdims=True)
        return f"{np.mean(np.linalg.norm(points - truth, axis=2) / eyes):.2%}"

    nodes = [fp.default_recognizer().graph.shape.names.index(name) for name in _CORNERS]
    ours = np.stack([r.location.landmarks[nodes] for r in fp.examine(paths, recognizer=recognizer)])
    peer = f"MediaPipe {error(mediapipe_mesh(paths)[0][:, theirs, :2])}" if peers else ""
    return [Row("P3 landmark error", "<= 1.8%", error(ours), peer)]


def _dlib_scores(enrolled: list[Path], probes: list[Path]) -> np.ndarray:
    from experiments.peers.dlib_faces import Dlib, nearest_photo_scores

    peer = Dlib()
    known, asked = (
        peer.embed([np.uint8(255 * data.read_rgb(path)) for path in paths])[0]
        for paths in (enrolled, probes)
    )
    return nearest_photo_scores(known, np.arange(len(known)), asked)


def _ranks(scores: np.ndarray, truth: np.ndarray) -> str:
    return "{:.1%} and {:.1%}".format(*fp.metrics.cmc(scores, truth)[[0, 2]])


def p4_rows(split: str, folder: Path, peers: bool) -> list[Row]:
    names = np.array(data.people("london", split))
    frontal, truth = [data.london(name)[2] for name in names], np.repeat(np.arange(len(names)), 2)
    for name, path in zip(names, frontal, strict=True):
        (folder / name).mkdir(parents=True)
        (folder / name / path.name).symlink_to(path.resolve())
    rows = []
    for model in (DEFAULT_MODEL, "profile"):
        gallery = folder.with_suffix(f".{model}")
        enrolment = facepose("enroll", gallery, folder, "--model", model)
        for view, indices in _SMILING.items():
            paths = [data.london(name)[index] for name in names for index in indices]
            answers, peer = identify(gallery, paths, names), ""
            if peers and model == DEFAULT_MODEL:
                peer = f"dlib {_ranks(_dlib_scores(frontal, paths), truth)}"
            what, target = f"P4 {view}, `--model {model}`:", _TARGETS.get((model, view), "")
            rows.append(
                Row(f"{what} rank 1 and top 3", target, _ranks(answers.scores, truth), peer)
            )
    synthesis = facepose("synthesize", frontal[0], "--out", folder.with_suffix(".png"))
    times = "{:.1f} s, {:.1f} s, {:.1f} s".format(
        *(r.seconds for r in (enrolment, answers, synthesis))
    )
    what = (
        f"`--model profile`: `enroll` {len(frontal)} files, `identify` {len(paths)}; `synthesize`"
    )
    return [*rows, Row(what, "", times)]
