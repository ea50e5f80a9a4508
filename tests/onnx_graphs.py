"""Small face networks with random weights, in the idioms of the exporters that people use."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper


class Graph:
    """Adds a node for each call such as `graph.Relu(x)`. Arrays become initialisers."""

    def __init__(self, opset=13, dtype=np.float32):
        self.opset, self.dtype, self.nodes, self.tensors = opset, dtype, [], []
        self.rng = np.random.default_rng(0)

    def __getattr__(self, operator):
        def add(*inputs, **attributes):
            names = [x if isinstance(x, str) else self.store(x) for x in inputs]
            output = f"{operator}{len(self.nodes)}"
            self.nodes.append(helper.make_node(operator, names, [output], **attributes))
            return output

        return add

    def store(self, values):
        values = np.asarray(values)
        values = values.astype(self.dtype) if values.dtype == np.float64 else values
        self.tensors.append(numpy_helper.from_array(values, f"tensor{len(self.tensors)}"))
        return self.tensors[-1].name

    def weight(self, *shape):
        return self.rng.normal(size=shape) / np.sqrt(np.prod(shape[1:]))

    def positive(self, *shape):
        return self.rng.uniform(0.3, 1.2, shape)

    def norm(self, x, size, **attributes):
        statistics = self.positive(size), self.weight(size), self.weight(size), self.positive(size)
        return self.BatchNormalization(x, *statistics, **attributes)

    def model(self, shape, *outputs):
        """With the input "x" of this shape, and these outputs or else the last node's."""
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(self.dtype))
        outputs = outputs or self.nodes[-1].output
        graph = helper.make_graph(
            self.nodes,
            "test",
            [helper.make_tensor_value_info("x", kind, shape)],
            [helper.make_tensor_value_info(name, kind, None) for name in outputs],
            self.tensors,
        )
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def saved(model, folder):
    onnx.save(model, path := folder / "network.onnx")
    return path


def expected(model, batch):
    """ONNX Runtime's outputs, from one example at a time."""
    session = onnxruntime.InferenceSession(model.SerializeToString())
    each = [session.run(None, {"x": x[None]}) for x in batch]
    return [np.concatenate(outputs) for outputs in zip(*each, strict=True)]


def mxnet_iresnet(dtype=np.float32):
    """For a batch of one, with its own scaling of the pixels and batch norms on their own."""
    g, padded = Graph(9, dtype), {"pads": [1] * 4}
    x = g.Mul(g.Sub(g.Identity("x"), [0.5]), [2.0])
    x = g.norm(g.Conv(x, g.weight(8, 3, 3, 3), **padded), 8, epsilon=2e-5, momentum=0.9)
    x = g.PRelu(x, g.Reshape(g.positive(8), [1, -1, 1, 1]))
    y = g.norm(g.Conv(g.norm(x, 8), g.weight(6, 8, 3, 3), **padded), 6)
    y = g.Conv(g.PRelu(y, g.positive(6, 1, 1)), g.weight(6, 6, 3, 3), strides=[2, 2], **padded)
    x = g.Add(g.norm(y, 6), g.norm(g.Conv(x, g.weight(6, 8, 1, 1), strides=[2, 2]), 6))
    x = g.Reshape(g.Dropout(g.norm(x, 6), ratio=0.4), [1, -1])
    g.norm(g.Gemm(x, g.weight(5, 6 * 6 * 5), g.weight(5), transB=1), 5)
    return g.model([1, 3, 12, 10])


def pytorch_mobilefacenet(quantised=False):
    """With a free batch, a computed shape, squeeze-and-excitation, and `normalize` at the end."""
    g = Graph(13)

    def weight(*shape):
        if not quantised:
            return g.weight(*shape)
        codes = g.rng.integers(0, 256, shape, np.uint8)
        scales = g.positive(shape[0]) / 80 / np.sqrt(np.prod(shape[1:]))
        return g.DequantizeLinear(
            codes, scales, g.rng.integers(120, 136, shape[0], np.uint8), axis=0
        )

    def block(x, outputs, inputs, size, **attributes):
        kernel = weight(outputs, inputs, size, size)
        x = g.Conv(x, kernel, g.weight(outputs), pads=[size // 2] * 4, **attributes)
        return g.PRelu(x, g.positive(outputs, 1, 1))

    x = block(block("x", 8, 3, 3, strides=[2, 2]), 8, 2, 3, group=4)
    y = block(block(x, 8, 1, 3, group=8), 8, 8, 1)
    x = g.Add(x, g.Mul(y, g.Sigmoid(g.Conv(g.GlobalAveragePool(y), weight(8, 8, 1, 1)))))
    x = g.Conv(block(x, 8, 1, 3, group=8, strides=[2, 2]), weight(8, 1, 3, 3), group=8)
    batch = g.Unsqueeze(g.Gather(g.Shape(x), g.Constant(value_int=0)), [0])
    x = g.norm(g.MatMul(g.Reshape(x, g.Concat(batch, [-1], axis=0)), weight(8, 5)), 5)
    g.Div(x, g.Expand(g.Clip(g.ReduceL2(x, axes=[1]), 1e-12), g.Shape(x)))
    return g.model(["batch", 3, 12, 10])


def tensorflow_mobilefacenet():
    """As tf2onnx writes it: channels last, uneven padding, and PRelu spelled out."""
    g = Graph(11)
    x = g.Transpose(g.Pad("x", [0, 0, 0, 0, 0, 1, 1, 0]), perm=[0, 3, 1, 2])
    x = g.Conv(x, g.weight(8, 3, 3, 3), strides=[2, 2])
    x = g.Add(g.Relu(x), g.Mul(g.Neg(g.positive(1, 8, 1, 1)), g.Relu(g.Neg(x))))
    x = g.Conv(x, g.weight(8, 1, 3, 3), group=8, strides=[2, 2], auto_pad="SAME_UPPER")
    x = g.Add(g.Mul(g.Transpose(x, perm=[0, 2, 3, 1]), g.positive(8)), g.weight(8))
    x = g.Clip(x, 0.0, 6.0)
    batch = g.Slice(g.Cast(g.Shape(x), to=6), [0], [1], [0])
    x = g.Reshape(x, g.Cast(g.Concat(batch, np.int32([72]), axis=0), to=7))
    x = g.Add(g.MatMul(x, g.weight(72, 5)), g.weight(5))
    g.Mul(x, g.Reciprocal(g.Sqrt(g.Max(g.ReduceSum(g.Mul(x, x), axes=[1]), 1e-12))))
    return g.model(["unk__1", 12, 10, 3])


def detector():
    """A feature pyramid with two outputs, which like YuNet declares one size but takes others."""
    g = Graph(11)
    fine = g.Relu(g.Conv("x", g.weight(4, 3, 3, 3), pads=[1] * 4))
    coarse = g.MaxPool(fine, kernel_shape=[2, 2], strides=[2, 2])
    options = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    fine = g.Add(fine, g.Resize(coarse, np.zeros(0), [1.0, 1, 2, 2], **options))
    maps = (g.Conv(x, g.weight(1, 4, 1, 1), g.weight(1)) for x in (fine, coarse))
    cells = [g.Sigmoid(g.Reshape(g.Transpose(x, perm=[0, 2, 3, 1]), [1, -1, 1])) for x in maps]
    return g.model([1, 3, 12, 10], *cells)
