"""A network: a static graph, and its weights as the leaves of a pytree."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike

from facepose_jax.networks.batching import run_trunk
from facepose_jax.networks.checks import check_graph, check_operators, static_inputs
from facepose_jax.networks.interpreter import precompute, run
from facepose_jax.networks.nodes import DTYPES, Constant, Input, Node
from facepose_jax.networks.operators import OPERATORS


class Network(eqx.Module):
    """An ONNX graph as a pure function, for `jit`, `vmap` and `grad`. `load_onnx` makes one.

    Attributes:
        weights: the learned arrays by name, which are the only leaves.
        nodes: the operations, in order.
        constants: shapes, indices and scalars by name.
        inputs: each input's name, declared shape and type.
        outputs: the outputs' names.
    """

    weights: dict[str, Array]
    nodes: tuple[Node, ...] = eqx.field(static=True, repr=False)
    constants: tuple[tuple[str, Constant], ...] = eqx.field(static=True, repr=False)
    inputs: tuple[Input, ...] = eqx.field(static=True)
    outputs: tuple[str, ...] = eqx.field(static=True)

    def __check_init__(self) -> None:
        # A saved file could hold anything in these fields, and `jit` must hash them.
        hash((self.nodes, self.constants, self.inputs, self.outputs))
        if not all(hasattr(weight, "dtype") for weight in self.weights.values()):
            raise ValueError("a weight is no array")
        if any(declared.dtype not in DTYPES for declared in self.inputs):
            raise ValueError(f"an input's type is not among {DTYPES}")
        arrays = [*self.weights, *(declared.name for declared in self.inputs)]
        check_graph(
            self.nodes, arrays, {name: x.array() for name, x in self.constants}, self.outputs
        )

    @property
    def input_shapes(self) -> tuple[tuple[int | None, ...], ...]:
        """Each input's shape as the file declares it, with None for a free axis."""
        return tuple(declared.shape for declared in self.inputs)

    def tensors(self) -> dict[str, Any]:
        """The weights, and the constants as NumPy's arrays, by name. All floats are float32."""
        stored = {name: constant.array() for name, constant in self.constants} | self.weights
        return {
            name: x.astype("float32") if x.dtype == np.float16 else x for name, x in stored.items()
        }

    def __call__(self, *inputs: ArrayLike) -> Any:
        """Run the network in float32.

        Args:
            *inputs: as the file declares them, usually one batch of images with the channels
                second. A declared batch of one takes any number. Other sizes may differ from the
                declared ones where the graph allows it, as a detector's does.

        Returns:
            The output, or a dictionary of them by name if there are several.

        Raises:
            ValueError: if the graph cannot take these shapes.
        """
        shapes = tuple(jnp.shape(x) for x in inputs)
        if list(map(len, shapes)) != list(map(len, self.input_shapes)):
            raise ValueError(f"the network takes inputs like {self.input_shapes}, not {shapes}")
        arrays = [jnp.asarray(x, to.dtype) for x, to in zip(inputs, self.inputs, strict=True)]
        outputs = _batched(self, arrays)
        return outputs[0] if len(outputs) == 1 else dict(zip(self.outputs, outputs, strict=True))


@jax.jit
def _batched(network: Network, inputs: Sequence[Array]) -> list[Array]:
    declared = {shape[:1] for shape in network.input_shapes}
    as_given = (None,) in declared or declared == {x.shape[:1] for x in inputs}
    if not as_given and declared != {(1,)}:
        raise ValueError(f"the file fixes the first axes of its inputs: {network.input_shapes}")
    stored = network.tensors()
    nodes = precompute(network.nodes, stored)
    batch = {declared.name: x for declared, x in zip(network.inputs, inputs, strict=True)}
    if len(inputs) == 1 and inputs[0].ndim == 4 and declared <= {(1,), (None,)}:
        nodes, batch = run_trunk(nodes, stored, network.inputs[0].name, inputs[0], network.outputs)
    if as_given:
        return run(nodes, stored | batch, network.outputs)
    # A graph for one example may have the one in its shapes, so each goes through alone.
    outputs = jax.vmap(lambda one: run(nodes, stored | one, network.outputs))(
        {name: x[:, None] for name, x in batch.items()}
    )
    return [y[:, 0] if y.shape[1:2] == (1,) else y for y in outputs]


def assemble(
    nodes: Sequence[Node],
    tensors: Mapping[str, np.ndarray],
    inputs: Iterable[Input],
    outputs: Sequence[str],
) -> Network:
    """The network of what the outputs need, with the tensors sorted into weights and constants."""
    check_operators(node.operator for node in nodes)
    needed, static, learned, kept = set(outputs), set[str](), set[str](), []
    for node in reversed(nodes):
        if node.output in needed:
            kept.append(node)
            needed.update(node.inputs)
            whole = node.output in static and node.operator != "Shape"
            static.update(node.inputs if whole else static_inputs(node))
            learned.update(node.inputs[1:] if OPERATORS[node.operator].learned else ())
    weights, constants = {}, []
    for name in sorted(needed & set(tensors)):
        tensor = tensors[name]
        if name in static or tensor.dtype in (bool, np.int32, np.int64):
            constants.append((name, Constant.of(tensor)))
        elif tensor.size > 1 or name in learned:
            weights[name] = jax.device_put(tensor)
        else:
            constants.append((name, Constant.of(tensor)))
    return Network(weights, tuple(kept[::-1]), tuple(constants), tuple(inputs), tuple(outputs))
