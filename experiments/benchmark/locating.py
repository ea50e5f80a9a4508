"""P2, and London's ten views."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

import facepose_jax as fp
from experiments import data, protocols
from experiments.benchmark import Row
from experiments.peers.face_mesh import mediapipe_mesh, mesh_poses


def _ours(paths: Sequence[Path], recognizer: fp.Recognizer | None) -> tuple[np.ndarray, np.ndarray]:
    """Poses in degrees and the centres of the boxes, NaN where no face was found."""
    poses, centres = np.full((len(paths), 3), np.nan), np.full((len(paths), 2), np.nan)
    for index, result in enumerate(fp.examine(paths, recognizer=recognizer)):
        if (location := result.location) is not None:
            poses[index], centres[index] = (
                np.degrees(location.pose),
                location.box.reshape(2, 2).mean(0),
            )
    return poses, centres


def _mediapipe(paths: Sequence[Path]) -> tuple[np.ndarray, np.ndarray]:
    frontal = [data.london(person)[2] for person in data.people("london", "train")]
    meshes, _ = mediapipe_mesh([*frontal, *paths])
    frontal, meshes = np.split(meshes, [len(frontal)])
    return mesh_poses(meshes, frontal), (meshes.min(axis=1) + meshes.max(axis=1))[:, :2] / 2


def _p2_misses(photos: list, split: str, poses: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Corrected and raw (yaw, pitch) errors of the split's photos, NaN where no face was found."""
    boxes, nominal = np.array([p.box for p in photos]), np.array([(p.yaw, p.pitch) for p in photos])
    person = np.array([p.person for p in photos])
    found = np.all((centres >= boxes[:, :2]) & (centres <= boxes[:, 2:]), axis=1)
    training, scored = (np.isin(person, data.people("pointing04", s)) for s in ("train", split))
    raw, corrected = np.where(found[:, None], poses[:, :2], np.nan), np.full(nominal.shape, np.nan)
    for name in np.unique(person[scored]):
        # Leaving the person out matters only in the development twin.
        others, own = found & training & (person != name), person == name
        corrected[own] = protocols.cubic_correction(raw[others], nominal[others], raw[own])
    return (np.stack([corrected, raw]) - nominal)[:, scored]


def _p2_figures(misses: np.ndarray) -> list[str]:
    errors = ("{:.1f}° and {:.1f}°".format(*error) for error in np.nanmean(abs(misses), axis=1))
    return [f"{np.isfinite(misses[0, :, 0]).mean():.1%}", *errors]


def p2_rows(split: str, peers: bool, recognizer: fp.Recognizer | None = None) -> list[Row]:
    photos = data.pointing(*{"train", split})
    paths = [photo.path for photo in photos]
    misses = _p2_misses(photos, split, *_ours(paths, recognizer))
    ours, peer, shared = _p2_figures(misses), [""] * 3, []
    if peers:
        theirs = _p2_misses(photos, split, *_mediapipe(paths))
        peer = [f"MediaPipe {figure}" for figure in _p2_figures(theirs)]
        both = np.isfinite(misses[0] + theirs[0]).all(axis=1)
        alike = np.diag(np.corrcoef(misses[0, both].T, theirs[0, both].T), 2)
        what = "P2 correlation of our corrected errors with MediaPipe's"
        shared = [Row(what, "", "{:.2f} and {:.2f}".format(*alike))]
    return [
        Row("P2 faces found", ">= 99%", ours[0], peer[0]),
        Row("P2 yaw and pitch error, corrected", "<= 5.5° and <= 6°", ours[1], peer[1]),
        Row("P2 yaw and pitch error, raw", "", ours[2], peer[2]),
        *shared,
    ]


def london_rows(split: str, peers: bool, recognizer: fp.Recognizer | None = None) -> list[Row]:
    paths = [path for person in data.people("london", split) for path in data.london(person)]
    side = np.resize(np.sign(data.LONDON_YAWS), len(paths))

    def figure(poses: np.ndarray) -> str:
        right = np.where(side == 0, np.abs(poses[:, 0]) < 20, np.sign(poses[:, 0]) == side)
        people = right.reshape(-1, 10).all(axis=1)
        return f"{right.mean():.1%} of photos, {people.mean():.1%} of people"

    peer = f"MediaPipe {figure(_mediapipe(paths)[0])}" if peers else ""
    ours = figure(_ours(paths, recognizer)[0])
    return [Row("London, ten views found with the right yaw", ">= 99%", ours, peer)]
