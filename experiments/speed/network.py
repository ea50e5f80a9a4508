"""SFace alone beside ONNX Runtime, each in its fastest setting on the same cores."""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import jax
import numpy as np
import onnx
import onnxruntime

from experiments import data
from experiments.benchmark import Row
from experiments.speed.timing import Job, against, race
from facepose_jax import networks

SFACE = "face_recognition_sface_2021dec_int8bq.onnx"
_CROPS, _BATCH = 32, 16
# Past "extended" it blocks the channels for convolutions, and undoes that for every PRelu.
_LEVELS = (
    onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED,
    onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL,
)
Embed = Callable[[np.ndarray], np.ndarray]


def session(
    path: Path, *, threads: int = 1, level: onnxruntime.GraphOptimizationLevel = _LEVELS[-1]
) -> onnxruntime.InferenceSession:
    """ONNX Runtime on a file of one input, with a free batch axis and its weights in float32."""
    model = onnx.load(path)
    graph = model.graph
    # It refuses SFace's unread inputs, and the block size that YuNet gives with a single scale.
    del graph.input[1:], graph.value_info[:]
    singles = {x.name for x in graph.initializer if len(x.dims) == math.prod(x.dims) == 1}
    for node in graph.node:
        if node.op_type == "DequantizeLinear" and node.input[1] in singles:
            del node.attribute[:]
    for value in (*graph.input, *graph.output):
        value.type.tensor_type.ClearField("shape")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.graph_optimization_level = threads, level
    options.log_severity_level = 3
    # Otherwise it dequantises the weights again in every call.
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    # Its idle threads would spin on into the next job's time.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def _embed(peer: onnxruntime.InferenceSession, crops: np.ndarray) -> np.ndarray:
    return peer.run(None, {"data": crops})[0]


def _job(embed: Embed, crops: np.ndarray, size: int, each: Callable[..., Iterator]) -> Job:
    return lambda: np.concatenate(list(each(embed, np.split(crops, len(crops) // size))))


def rows(peers: bool) -> list[Row]:
    path, cores = data.root() / "models" / SFACE, len(os.sched_getaffinity(0))
    network, pool = networks.load_onnx(path), ThreadPoolExecutor(cores)
    crops = np.random.default_rng(0).uniform(0, 255, (_CROPS, 3, 112, 112)).astype(np.float32)
    # All cores work on one call after another, or each core on calls of its own.
    ways = {cores: map, 1: pool.map}
    sizes = (1, _BATCH)
    embeds = [(lambda x: jax.device_get(network(x)), each) for each in ways.values()]
    if peers:
        embeds += [
            (partial(_embed, session(path, threads=threads, level=level)), each)
            for threads, each in ways.items()
            for level in _LEVELS
        ]
    jobs = [_job(embed, crops, size, each) for embed, each in embeds for size in sizes]
    times = race(*jobs, items=_CROPS, rounds=3).reshape(-1, len(sizes))
    (single, batched), theirs = times[: len(ways)].min(axis=0), times[len(ways) :]
    if not peers:
        return [Row("SFace in batches", "", *against(batched)), Row("Singly", "", *against(single))]
    return [
        Row("SFace against ONNX Runtime", "<= 1e-4", f"{abs(jobs[1]() - jobs[-1]()).max():.1e}"),
        Row("SFace in batches, a crop", ">= 2x", *against(batched, ONNX_Runtime=theirs.min())),
        Row("SFace singly, a crop", "", *against(single, ONNX_Runtime=theirs[:, 0].min())),
    ]
