"""The peers that the benchmark runs beside us."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np


def mediapipe_mesh(paths: Sequence[Path]) -> tuple[np.ndarray, np.ndarray]:
    """MediaPipe's 468 (x, y, z) points for each photo, NaN for no face, and its seconds."""
    script = Path(__file__).with_name("mediapipe_mesh.py")
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "mesh.npz"
        command = [os.environ["FACEPOSE_MEDIAPIPE_PYTHON"], script, out]
        subprocess.run(command, input="\n".join(map(str, paths)), text=True, check=True)
        with np.load(out) as result:
            return result["points"], result["seconds"]
