"""A small ArcFace-style ONNX file with random weights, for the fine-tuning example and tests."""

from pathlib import Path

import numpy as np
import onnx

_GRAPH = """
    <ir_version: 8, opset_import: ["": 17]>
    stand_in (float[1, 3, 32, 32] pixels) => (float[1, 64] embedding) {
        a = Conv <strides = [2, 2], pads = [1, 1, 1, 1]> (pixels, first)
        b = Relu (a)
        c = Conv <strides = [2, 2], pads = [1, 1, 1, 1]> (b, second)
        d = Relu (c)
        e = Conv <strides = [2, 2], pads = [1, 1, 1, 1]> (d, third)
        f = Flatten (e)
        embedding = Gemm <transB = 1> (f, dense)
    }"""
_SHAPES = {
    "first": (16, 3, 4, 4),
    "second": (32, 16, 3, 3),
    "third": (32, 32, 3, 3),
    "dense": (64, 512),
}


def save_stand_in(path: Path, seed: int = 0) -> Path:
    model, rng = onnx.parser.parse_model(_GRAPH), np.random.default_rng(seed)
    for name, shape in _SHAPES.items():
        weights = rng.normal(0, np.sqrt(2 / np.prod(shape[1:])), shape).astype(np.float32)
        # Filters that sum to zero ignore what all faces share.
        weights -= weights.mean(axis=tuple(range(1, len(shape))), keepdims=True)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    onnx.save(model, path)
    return path
