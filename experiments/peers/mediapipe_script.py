"""Runs MediaPipe Face Mesh on photos. It needs an environment of its own.

Usage: python mediapipe_script.py OUT.npz < paths.txt
"""

import sys
import time

import mediapipe
import numpy as np
from PIL import Image


def main(out: str) -> None:
    paths = sys.stdin.read().splitlines()
    points = np.full((len(paths), 468, 3), np.nan, np.float32)
    seconds = np.zeros(len(paths))
    with mediapipe.solutions.face_mesh.FaceMesh(static_image_mode=True) as mesh:
        for index, path in enumerate(paths):
            photo = np.asarray(Image.open(path).convert("RGB"))
            start = time.perf_counter()
            found = mesh.process(photo).multi_face_landmarks
            seconds[index] = time.perf_counter() - start
            if found:
                height, width, _ = photo.shape
                unit = np.array([(p.x, p.y, p.z) for p in found[0].landmark])
                points[index] = unit * (width, height, width) - (0.5, 0.5, 0)
    np.savez(out, points=points, seconds=seconds)


if __name__ == "__main__":
    main(sys.argv[1])
