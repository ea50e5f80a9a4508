"""Compares a sharded gallery with the whole one: `python sharded_search.py FOLDER [PORT RANK]`."""

import sys
from pathlib import Path

import jax
import numpy as np

import facepose_jax as fp
from facepose_jax.io import store

folder = Path(sys.argv[1])
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 2 if sys.argv[2:] else 6)
if sys.argv[2:]:
    address = f"127.0.0.1:{sys.argv[2]}"
    jax.distributed.initialize(
        address, 2, int(sys.argv[3]),
        cluster_detection_method="deactivate", coordinator_bind_address=address,
    )  # fmt: skip
mesh = jax.make_mesh((2, jax.device_count() // 2), ("hosts", "devices"))
probes = jax.device_get(fp.load(folder / "probes", fp.Face))

read, rows = [], store.Stored.rows
for path in sorted(folder.glob("*.gallery")):
    whole = fp.load(path, fp.gallery.Gallery)
    store.Stored.rows = lambda self, *span: read.append(span) or rows(self, *span)
    read.clear()
    loaded = fp.load_sharded(path, mesh)
    store.Stored.rows = rows
    own = sum(stop - start for start, stop in set(read))
    assert own == len(loaded.gallery) // jax.process_count(), read
    for sharded in loaded, fp.gallery.shard(whole, mesh):
        scores = jax.jit(fp.gallery.score)(sharded, probes)
        np.testing.assert_allclose(scores, jax.jit(fp.gallery.score)(whole, probes), atol=1e-6)
        best = jax.jit(fp.gallery.top_k, static_argnames="k")(sharded, probes, k=5)
        expected = jax.jit(fp.gallery.top_k, static_argnames="k")(whole, probes, k=5)
        np.testing.assert_array_equal(best.person, expected.person)
        np.testing.assert_allclose(best.score, expected.score, atol=1e-6)
    print(path.stem)
