import socket
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import facepose_jax as fp
from facepose_jax import gallery
from facepose_jax.core.trees import take
from facepose_jax.io import blocks, store


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("sharding"), np.random.default_rng(0)
    views = fp.Face(*(rng.random((23, 6, *shape), "f4") for shape in [(4, 6), (2,), (4,)]))
    linear, probes, enroll = (
        gallery.Implicit(fp.implicit.LinearBasis(2)),
        take(views, (slice(5), 0)),
        jax.jit(gallery.enroll),
    )
    compact = gallery.fit_compact(linear, views, probes, jax.random.key(0), dimensions=8)
    people = gallery.remove(enroll(linear, views), [1, 22])
    fp.save(folder / "linear.gallery", people)
    fp.save(folder / "few.gallery", gallery.select(people, [0, 1, 2]))
    fp.save(folder / "compact.gallery", enroll(compact, views))
    fp.save(folder / "probes", probes)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("processes", [1, 2])
def test_shards_that_do_not_divide_give_one_devices_answers(folder, processes):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = str(server.getsockname()[1])
    command = [sys.executable, Path(__file__).with_name("sharded_search.py"), folder]
    ranks = [[]] if processes == 1 else [[port, "0"], [port, "1"]]
    running = [subprocess.Popen(command + own, stdout=subprocess.PIPE, text=True) for own in ranks]
    try:
        for process in running:
            assert {"compact", "few", "linear"} <= set(process.communicate(timeout=240)[0].split())
            assert process.returncode == 0
    finally:
        for process in running:
            process.kill()


def test_any_rows_read_alone_and_damage_counts_only_where_it_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "_VALUES_PER_BLOCK", 8)
    array = np.arange(100, 122, dtype="u1").reshape(11, 2)
    store.write(path := tmp_path / "file", array)

    def rows(start, stop):
        return store.read(path, lambda stored: stored.rows(start, stop))

    for start, stop in [(0, 11), (3, 9), (4, 8), (9, 14), (12, 15), (5, 5)]:
        np.testing.assert_array_equal(
            rows(start, stop), np.pad(array, [(0, 4), (0, 0)])[start:stop]
        )
    path.write_bytes(path.read_bytes()[:-1] + b"\0")
    np.testing.assert_array_equal(rows(0, 8), array[:8])
    with pytest.raises(ValueError, match="checksum"):
        rows(7, 9)
