"""From ONNX's protocol buffers to plain data. Importing `onnx` is slow, so import this late."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from facepose_jax.networks.checks import check_operators
from facepose_jax.networks.network import Network, assemble
from facepose_jax.networks.nodes import DTYPES, Input, Node, check_size

# Before opset 7, broadcasting followed other rules.
_FIRST_OPSET = 7
# An operator that meant something else before an opset, and our name for that.
_EARLIER = {"Resize": (11, "Upsample"), "Softmax": (13, "facepose.FlatSoftmax")}
_STORED_AS = {"float64": "float32", "bfloat16": "float32", "int4": "int8", "uint4": "uint8"}
_Kind = onnx.AttributeProto


def _dtype(code: int, name: str) -> str:
    if code not in onnx.helper.get_all_tensor_dtypes():
        raise ValueError(f"{name!r} is no tensor of a known type")
    dtype = onnx.helper.tensor_dtype_to_np_dtype(code).name
    if _STORED_AS.get(dtype, dtype) not in DTYPES:
        raise ValueError(f"{name!r} has the type {dtype}, which is not supported")
    return _STORED_AS.get(dtype, dtype)


def _byte_count(tensor: onnx.TensorProto) -> int:
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type)
    bits = 4 if dtype.name in ("int4", "uint4") else 8 * dtype.itemsize
    return -(-math.prod(tensor.dims) * bits // 8)


def _array(name: str, tensor: onnx.TensorProto, folder: Path) -> np.ndarray:
    dtype = _dtype(tensor.data_type, name)
    if min(tensor.dims, default=0) < 0:
        raise ValueError(f"{name!r} has a negative size")
    if onnx.external_data_helper.uses_external_data(tensor):
        # Without this, the other file is read to its end, however large it is.
        tensor.external_data.add(key="length", value=str(_byte_count(tensor)))
    try:
        # This refuses external data that is not a plain file inside the folder.
        array = onnx.numpy_helper.to_array(tensor, str(folder))
    except (onnx.checker.ValidationError, OSError, TypeError, ValueError) as error:
        raise ValueError(f"the values of {name!r} cannot be read: {error}") from error
    return array.astype(dtype, copy=False)


def _attribute(attribute: onnx.AttributeProto) -> Any:
    if attribute.type not in (_Kind.INT, _Kind.INTS, _Kind.FLOAT, _Kind.FLOATS, _Kind.STRING):
        raise ValueError(f"the attribute {attribute.name} is of a type that is not supported")
    value = onnx.helper.get_attribute_value(attribute)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return tuple(value) if isinstance(value, list) else value


def _constant(node: onnx.NodeProto) -> onnx.TensorProto:
    if len(node.attribute) != 1 or len(node.output) != 1:
        raise ValueError("a Constant does not have one value and one output")
    if (attribute := node.attribute[0]).type == _Kind.TENSOR:
        return attribute.t
    whole = attribute.type in (_Kind.INT, _Kind.INTS)
    return onnx.numpy_helper.from_array(np.array(_attribute(attribute), "i8" if whole else "f4"))


def _operator(node: onnx.NodeProto, opset: int) -> str:
    if node.domain not in ("", "ai.onnx"):
        return f"{node.domain}.{node.op_type}"
    since, earlier = _EARLIER.get(node.op_type, (0, ""))
    return earlier if opset < since else str(node.op_type)


def _node(node: onnx.NodeProto, opset: int, read: set[str]) -> Node:
    if not node.output or read.intersection(node.output[1:]) - {""}:
        raise ValueError(f"only the first output of {node.op_type} is supported")
    attributes = tuple(sorted({x.name: _attribute(x) for x in node.attribute}.items()))
    return Node(_operator(node, opset), tuple(node.input), node.output[0], attributes)


def _input(declared: onnx.ValueInfoProto) -> Input:
    tensor = declared.type.tensor_type
    dtype = _dtype(tensor.elem_type, declared.name)
    if not tensor.HasField("shape"):
        raise ValueError(f"the input {declared.name!r} declares no shape")
    shape = tuple(
        axis.dim_value if axis.HasField("dim_value") and axis.dim_value >= 0 else None
        for axis in tensor.shape.dim
    )
    return Input(declared.name, shape, {"float16": "float32", "int64": "int32"}.get(dtype, dtype))


def _names_are_text(graph: onnx.GraphProto) -> bool:
    """A name that is not UTF-8 is read as bytes, without an error."""
    names = [x.name for x in (*graph.input, *graph.output, *graph.initializer)]
    for node in graph.node:
        names += [*node.input, *node.output, *(x.name for x in node.attribute)]
    return all(isinstance(name, str) for name in names)


def parse(content: bytes, folder: Path) -> Network:
    """The network in a file's bytes, as it is stored. Any external data must be in `folder`."""
    try:
        model = onnx.load_model_from_string(content)
    except DecodeError as error:
        raise ValueError("it is damaged, or is no ONNX file") from error
    graph, opsets = model.graph, {x.domain or "ai.onnx": x.version for x in model.opset_import}
    if not graph.output or not opsets or not _names_are_text(graph):
        raise ValueError("it is damaged, or is no ONNX file")
    opset = opsets.get("ai.onnx", _FIRST_OPSET)
    if opset < _FIRST_OPSET:
        raise ValueError(f"it uses opset {opset}; only those from {_FIRST_OPSET} on are supported")
    check_operators({_operator(node, opset) for node in graph.node} - {"Constant"})
    stored = {tensor.name: tensor for tensor in graph.initializer}
    constants = [
        (node.output, _constant(node)) for node in graph.node if node.op_type == "Constant"
    ]
    stored |= {names[0]: tensor for names, tensor in constants}
    check_size("the weights", sum(abs(math.prod(tensor.dims)) for tensor in stored.values()))
    outputs = [output.name for output in graph.output]
    read = {*outputs, *(name for node in graph.node for name in node.input)}
    # Older exporters list the weights among the inputs, and a quantiser leaves them there unread.
    fed = read - set(stored)
    return assemble(
        [_node(node, opset, read) for node in graph.node if node.op_type != "Constant"],
        {name: _array(name, tensor, folder) for name, tensor in stored.items() if name in read},
        [_input(declared) for declared in graph.input if declared.name in fed],
        outputs,
    )
