"""Each operator against ONNX's own node tests, and against other implementations."""

import re
import warnings
from importlib import import_module

import jax
import numpy as np
import onnx
import pytest
from onnx.backend.test.case import node as node_tests
from onnx_graphs import Graph, expected, saved

from facepose_jax.networks import load_onnx
from facepose_jax.networks.operators import OPERATORS
from facepose_jax.networks.operators.convolution import conv

MODULES = {"BatchNormalization": "batch_normalization"}
# The cases that must be refused on loading, and what the error must name.
REFUSED = {
    "training": "training.mode|first output",
    "cast.*to_U?INT4": "to=2[12]",
    "dropout.*mask|maxpool_with_argmax": "first output",
    "resize.*cubic": "mode='cubic'|antialias|exclude_outside",
    "resize.*(antialias|not_larger|not_smaller)": "antialias|keep_aspect_ratio_policy",
    "resize.*(tf_crop|_symmetric)": "coordinate_transformation_mode",
}
# Its expected averages count what `ceil_mode` adds as padding, which ONNX Runtime does not.
DISPUTED = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
TYPES = {"bool", "int8", "uint8", "int16", "uint16", "int32", "int64", "int4", "uint4"}
TYPES |= {"float16", "bfloat16", "float32", "float64"}


def as_array(value):
    is_tensor = isinstance(value, onnx.TensorProto)
    return onnx.numpy_helper.to_array(value) if is_tensor else np.asarray(value)


def cases_of(operator):
    """Those on tensors of the supported types. Importing an operator's module makes its cases."""
    with warnings.catch_warnings(action="ignore"):
        import_module(f"{node_tests.__name__}.{MODULES.get(operator, operator.lower())}")
    for case in node_tests._NodeTestCases:
        graph = case.model.graph
        tensors = all(x.type.HasField("tensor_type") for x in graph.input)
        if tensors and [node.op_type for node in graph.node] == [operator]:
            inputs, outputs = (list(map(as_array, values)) for values in case.data_sets[0])
            if TYPES.issuperset(x.dtype.name for x in inputs + outputs):
                yield case.name, case.model, inputs, outputs[0]


@pytest.mark.slow
@pytest.mark.parametrize("operator", [name for name in OPERATORS if "." not in name])
def test_an_operator_passes_the_node_tests_of_onnx(operator, tmp_path):
    passed = 0
    for name, model, inputs, output in cases_of(operator):
        fed = dict(zip((x.name for x in model.graph.input), inputs, strict=True))
        # Exporters store shapes and indices in the file, where the node tests feed them.
        for at, source in enumerate(model.graph.node[0].input):
            if source and at in OPERATORS[operator].static:
                stored = onnx.numpy_helper.from_array(fed.pop(source), source)
                model.graph.initializer.append(stored)
        if reasons := [reason for cases, reason in REFUSED.items() if re.search(cases, name)]:
            with pytest.raises(ValueError, match="|".join(reasons)):
                load_onnx(saved(model, tmp_path))
            continue
        if name == DISPUTED:
            (output,) = expected(model, inputs[0])
        ours = load_onnx(saved(model, tmp_path))(*fed.values())
        rounded = output.dtype.name in ("float16", "bfloat16")
        assert ours.shape == output.shape, name
        # Some expected values are written to four decimals.
        np.testing.assert_allclose(
            ours, output.astype(float), 1e-2 if rounded else 1e-5, 1e-4, err_msg=name
        )
        passed += 1
    assert passed


@pytest.mark.parametrize(
    ("opset", "build"),
    [
        (7, lambda g: g.Upsample("x", scales=[1.0, 1.0, 2.0, 3.0])),
        (9, lambda g: g.Slice("x", starts=[1], ends=[2**63 - 1], axes=[2])),
        (10, lambda g: g.Resize("x", [1.0, 1, 2, 1.5], mode="linear")),
        (10, lambda g: g.Clip(g.Pad("x", pads=[0, 0, 1, 0] * 2, value=0.7), min=0.2, max=0.8)),
        (11, lambda g: g.Softmax("x")),
        (11, lambda g: g.Pad("x", [0, 0, -1, 2, 0, 0, 1, -2])),
        (13, lambda g: g.Resize("x", "", "", [1, 4, 10, 3])),
        (13, lambda g: g.Conv("x", g.weight(8, 1, 3, 3), group=4)),
        (13, lambda g: g.Conv("x", g.weight(4, 1, 2, 3), group=4, dilations=[3, 1])),
        (13, lambda g: g.Conv("x", g.weight(2, 4, 1, 1), pads=[1, 0, 0, 2], strides=[2, 1])),
    ],
)
def test_older_opsets_and_rare_options_agree_with_onnx_runtime(opset, build, tmp_path, rng):
    build(graph := Graph(opset))
    model, x = graph.model([1, 4, 5, 6]), rng.random((2, 4, 5, 6), np.float32)
    ours = load_onnx(saved(model, tmp_path))(x)
    np.testing.assert_allclose(ours, expected(model, x)[0], atol=1e-5, strict=True)


def test_batch_norms_that_mxnet_calls_not_spatial_still_work_by_channel(tmp_path, rng):
    ours, theirs, x = Graph(8), Graph(8), rng.random((1, 3, 2, 2), np.float32)
    ours.norm("x", 3, spatial=0)
    theirs.norm("x", 3)
    network = load_onnx(saved(ours.model(x.shape), tmp_path))
    np.testing.assert_allclose(network(x), expected(theirs.model(x.shape), x)[0], atol=1e-5)


@pytest.mark.parametrize(
    ("strides", "dilations", "pads"),
    [((2, 3), (1, 1), (1, 0, 1, 3)), ((1, 2), (2, 1), (5, 1, 0, 0))],
)
def test_depthwise_derivatives_are_those_of_a_grouped_convolution(strides, dilations, pads, rng):
    def ours(x, kernel):
        return conv(x, kernel, group=4, strides=strides, dilations=dilations, pads=pads)

    def theirs(x, kernel):
        padding, layouts = (pads[::2], pads[1::2]), ("NHWC", "HWIO", "NHWC")
        return jax.lax.conv_general_dilated(
            x, kernel, strides, padding, None, dilations, layouts, 4
        )

    def derivatives(function, *arguments):
        y, pull = jax.vjp(function, *arguments)
        return jax.jvp(function, arguments, jax.tree.map(jax.numpy.cos, arguments)), pull(y)

    arguments = rng.random((2, 8, 7, 4), np.float32), rng.random((3, 2, 1, 4), np.float32)
    results = [jax.jit(derivatives, static_argnums=0)(f, *arguments) for f in (ours, theirs)]
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, 1e-5, 1e-5), *results)
