"""Does once what does not depend on the input: dequantisation, reshapes and batch norms."""

from collections import Counter

import numpy as np

from facepose_jax.core.trees import on_host
from facepose_jax.networks.interpreter import precompute
from facepose_jax.networks.network import Network, assemble
from facepose_jax.networks.nodes import Node
from facepose_jax.networks.operators.convolution import outputs_last
from facepose_jax.networks.operators.layers import scale_and_shift

Tensors = dict[str, np.ndarray]


def _add(tensors: Tensors, taken: set[str], stem: str, **arrays: np.ndarray) -> tuple[str, ...]:
    """Store arrays under new names, since other nodes may share the ones that they came from."""
    names = []
    for role, array in arrays.items():
        name = f"{stem}.{role}"
        while name in taken:
            name += "'"
        taken.add(name)
        tensors[name] = np.ascontiguousarray(array, np.float32)
        names.append(name)
    return tuple(names)


def _absorbed(
    layer: Node, tensors: Tensors, scale: np.ndarray, shift: np.ndarray
) -> dict[str, np.ndarray] | None:
    """The weight and bias of a linear layer that also scales and shifts, if it can."""
    options, names = dict(layer.attributes), [name for name in layer.inputs[1:] if name]
    if layer.operator not in ("Conv", "Gemm") or not all(name in tensors for name in names):
        return None
    weight, bias, *_ = [*(tensors[name] for name in names), np.float32(0)]
    axis = 0 if layer.operator == "Conv" or options.get("transB") else 1
    if options.get("beta", 1) != 1 or weight.shape[axis : axis + 1] != scale.shape:
        return None
    along = np.expand_dims(scale, [at for at in range(weight.ndim) if at != axis])
    return {"weight": weight * along, "bias": bias * scale + shift}


def fold(network: Network) -> Network:
    """Compute once all that does not depend on the input, as `load_onnx` does by default.

    Weights become float32. A batch normalisation goes into the convolution or dense layer before
    it, or else becomes a scale and a shift, so fine-tuning cannot make a variance negative. Call it
    outside `jit`.

    Args:
        network: as `load_onnx(path, folded=False)` gives it.

    Returns:
        A faster network with the same outputs.
    """
    tensors = on_host(network).tensors()
    nodes = {node.output: node for node in precompute(network.nodes, tensors)}
    readers = Counter([*network.outputs, *(x for node in nodes.values() for x in node.inputs)])
    taken = {*tensors, *nodes, *(declared.name for declared in network.inputs)}
    for name, node in list(nodes.items()):
        source, *statistics = node.inputs
        if node.operator != "BatchNormalization" or not all(x in tensors for x in statistics):
            continue
        if any(tensors[x].shape != (tensors[statistics[0]].size,) for x in statistics):
            raise ValueError(f"{node} does not have four statistics for each channel")
        epsilon = dict(node.attributes).get("epsilon", 1e-5)
        gain, bias, mean, variance = (tensors[x] for x in statistics)
        with np.errstate(all="ignore"):
            scale, shift = scale_and_shift(gain, bias, mean, variance, epsilon=epsilon)
        layer = nodes.get(source) if readers[source] == 1 else None
        if layer and (merged := _absorbed(layer, tensors, scale, shift)):
            inputs = layer.inputs[0], *_add(tensors, taken, name, **merged)
            nodes[name] = layer._replace(inputs=inputs, output=name)
        else:
            inputs = source, *_add(tensors, taken, name, scale=scale, shift=shift)
            nodes[name] = Node("facepose.Affine", inputs, name)
    for name, node in list(nodes.items()):
        if node.operator == "Conv" and node.inputs[1] in tensors:
            source, kernel, *bias = node.inputs
            (kernel,) = _add(tensors, taken, name, kernel=outputs_last(tensors[kernel]))
            nodes[name] = node._replace(operator="facepose.Conv", inputs=(source, kernel, *bias))
    return assemble(list(nodes.values()), tensors, network.inputs, network.outputs)
