"""Saves a file while processes are killed, and with no room: `python failing_writes.py FOLDER`."""

import os
import resource
import signal
import sys
import time
from pathlib import Path

import numpy as np

from facepose_jax import Face, save
from facepose_jax.io import store

path, rng = Path(sys.argv[1]) / "face", np.random.default_rng(0)


def write(value):
    save(path, Face(np.full((1000, 1000), value, "f4"), np.zeros(2), np.zeros(1000)))


def held():
    """The file's one value. This starts no thread of JAX's, so forking stays safe."""
    (value,) = np.unique(store.read(path, store.Stored.whole).features)
    return value


write(0)
for attempt in range(1, 25):
    before = held()
    if not (child := os.fork()):
        while True:
            write(attempt)
    time.sleep(rng.uniform(0, 0.06))
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    assert held() in (before, attempt)

before, litter = held(), set(path.parent.iterdir())
for room in (0, 100, 2_000_000, 4_000_000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
    try:
        write(-1)
    except OSError as error:
        assert "could not write" in str(error)
    assert held() == before and set(path.parent.iterdir()) == litter
