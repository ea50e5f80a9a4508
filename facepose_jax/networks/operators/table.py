"""The supported operators, with the layout that each works in."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import jax
import numpy as np

from facepose_jax.networks.operators import arithmetic, convolution, layers, pooling, shapes
from facepose_jax.networks.operators.arithmetic import binary, unary
from facepose_jax.networks.operators.resizing import resize, upsample


class Operator(NamedTuple):
    """How to run a node.

    Attributes:
        function: takes the node's inputs in order, and its attributes by name.
        layout: "last" if the first input and the output have their channels last, "any" for an
            elementwise operator, and "onnx" for the rest.
        static: the positions of the inputs that must be known when tracing, such as a shape.
        learned: whether the inputs after the first are weights, however small.
    """

    function: Callable[..., Any]
    layout: Literal["onnx", "last", "any"] = "onnx"
    static: tuple[int, ...] = ()
    learned: bool = False


OPERATORS = {
    "Abs": Operator(unary("abs"), "any"),
    "Add": Operator(binary("add"), "any"),
    "AveragePool": Operator(pooling.average_pool, "last"),
    "BatchNormalization": Operator(layers.batch_normalization, "last", learned=True),
    "Cast": Operator(arithmetic.cast, "any"),
    "Ceil": Operator(unary("ceil"), "any"),
    "Clip": Operator(arithmetic.clip, "any"),
    "Concat": Operator(shapes.concat),
    "Conv": Operator(convolution.onnx_conv, "last", learned=True),
    "DequantizeLinear": Operator(layers.dequantize_linear),
    "Div": Operator(arithmetic.divide, "any"),
    "Dropout": Operator(layers.dropout, "any", static=(2,)),
    "Exp": Operator(unary("exp"), "any"),
    "Expand": Operator(shapes.expand, static=(1,)),
    "Flatten": Operator(shapes.flatten),
    "Floor": Operator(unary("floor"), "any"),
    "Gather": Operator(shapes.gather, static=(1,)),
    "Gemm": Operator(layers.gemm, learned=True),
    "GlobalAveragePool": Operator(pooling.global_average_pool, "last"),
    "HardSigmoid": Operator(arithmetic.hard_sigmoid, "any"),
    "HardSwish": Operator(lambda x: jax.nn.hard_swish(x), "any"),
    "Identity": Operator(lambda x: x, "any"),
    "LeakyRelu": Operator(arithmetic.leaky_relu, "any"),
    "LpNormalization": Operator(layers.lp_normalization),
    "MatMul": Operator(layers.matmul, learned=True),
    "Max": Operator(arithmetic.variadic("maximum"), "any"),
    "MaxPool": Operator(pooling.max_pool, "last"),
    "Min": Operator(arithmetic.variadic("minimum"), "any"),
    "Mul": Operator(binary("multiply"), "any"),
    "Neg": Operator(unary("negative"), "any"),
    "PRelu": Operator(arithmetic.prelu, "any", learned=True),
    "Pad": Operator(shapes.pad, static=(1, 2, 3)),
    "Pow": Operator(arithmetic.power, "any"),
    "Reciprocal": Operator(unary("reciprocal"), "any"),
    "ReduceL2": Operator(pooling.reduction(pooling.length), static=(1,)),
    "ReduceMean": Operator(pooling.reduction(jax.numpy.mean), static=(1,)),
    "ReduceSum": Operator(pooling.reduction(jax.numpy.sum), static=(1,)),
    "Relu": Operator(lambda x: jax.nn.relu(x), "any"),
    "Reshape": Operator(shapes.reshape, static=(1,)),
    "Resize": Operator(resize, "last", static=(1, 2, 3)),
    "Shape": Operator(lambda x, *, start=0, end=None: np.array(x.shape[start:end], np.int64)),
    "Sigmoid": Operator(lambda x: jax.nn.sigmoid(x), "any"),
    "Slice": Operator(shapes.strided_slice, static=(1, 2, 3, 4)),
    "Softmax": Operator(layers.softmax),
    "Sqrt": Operator(unary("sqrt"), "any"),
    "Squeeze": Operator(shapes.squeeze, static=(1,)),
    "Sub": Operator(binary("subtract"), "any"),
    "Sum": Operator(arithmetic.variadic("add"), "any"),
    "Tanh": Operator(unary("tanh"), "any"),
    "Transpose": Operator(lambda x, *, perm=None: x.transpose(perm)),
    "Unsqueeze": Operator(shapes.unsqueeze, static=(1,)),
    "Upsample": Operator(upsample, "last", static=(1,)),
    # The rest are ours: `fold` and the reader write them.
    "facepose.Affine": Operator(layers.affine, "last", learned=True),
    "facepose.Conv": Operator(convolution.conv, "last", learned=True),
    "facepose.FlatSoftmax": Operator(layers.flat_softmax),
}
