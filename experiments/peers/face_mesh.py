"""MediaPipe Face Mesh, run by the Python that FACEPOSE_MEDIAPIPE_PYTHON names."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation


def mediapipe_mesh(paths: Sequence[Path]) -> tuple[np.ndarray, np.ndarray]:
    """MediaPipe's 468 (x, y, z) points for each photo, NaN for no face, and its seconds."""
    script = Path(__file__).with_name("mediapipe_script.py")
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "mesh.npz"
        command = [os.environ["FACEPOSE_MEDIAPIPE_PYTHON"], script, out]
        subprocess.run(command, input="\n".join(map(str, paths)), text=True, check=True)
        with np.load(out) as result:
            return result["points"], result["seconds"]


def mesh_poses(meshes: np.ndarray, frontal: np.ndarray) -> np.ndarray:
    """(yaw, pitch, roll) in degrees by a rigid fit to the mean of the `frontal` meshes."""

    def centred(points: np.ndarray) -> np.ndarray:
        return (points - points.mean(axis=0)) * (1, -1, -1)

    reference, poses = centred(np.nanmean(frontal, axis=0)), np.full((len(meshes), 3), np.nan)
    for index in np.flatnonzero(~np.isnan(meshes[:, 0, 0])):
        rotation, _ = Rotation.align_vectors(centred(meshes[index]), reference)
        poses[index] = rotation.as_euler("YXZ", degrees=True) * (1, -1, -1)
    return poses
