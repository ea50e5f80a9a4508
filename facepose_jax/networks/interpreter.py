"""Runs nodes in order, keeping feature maps with their channels last, where XLA is fastest."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from facepose_jax.networks.nodes import MOST_CONSTANT_VALUES, MOST_VALUES, Node, check_size
from facepose_jax.networks.operators import OPERATORS


class _ChannelsLast(NamedTuple):
    """A value whose second axis has been moved to the end."""

    array: Any


def _plain(value: Any) -> Any:
    if not isinstance(value, _ChannelsLast):
        return value
    rank = value.array.ndim
    return value.array.transpose(0, rank - 1, *range(1, rank - 1))


def _moved(value: Any) -> Any:
    if isinstance(value, _ChannelsLast):
        return value.array
    return value.transpose(0, *range(2, value.ndim), 1)


def _raised(value: Any, rank: int) -> Any:
    """With leading axes of one, so that broadcasting needs no rank promotion."""
    value = _plain(value)
    return value.reshape((1,) * (rank - value.ndim) + value.shape)


def _apply(node: Node, inputs: Sequence[Any]) -> Any:
    operator, attributes = OPERATORS[node.operator], dict(node.attributes)
    if operator.layout == "last":
        first, *rest = inputs
        return _ChannelsLast(operator.function(_moved(first), *map(_plain, rest), **attributes))
    if operator.layout == "onnx":
        return operator.function(*map(_plain, inputs), **attributes)
    rank = max(x.ndim for x in jax.tree.leaves(inputs))
    last = [isinstance(x, _ChannelsLast) and x.array.ndim == rank for x in inputs]
    inputs = [
        x if x is None or kept else _raised(x, rank) for x, kept in zip(inputs, last, strict=True)
    ]
    if not any(last):
        return operator.function(*inputs, **attributes)
    moved = [x if x is None else _moved(x) for x in inputs]
    return _ChannelsLast(operator.function(*moved, **attributes))


def _on_host(node: Node, inputs: Sequence[Any], limit: int) -> np.ndarray:
    """A node of NumPy's arrays, once it is known that the result is not too large to compute."""
    static = OPERATORS[node.operator].static

    def traced(*tracers: Any) -> Any:
        return _apply(node, [inputs[at] if at in static else x for at, x in enumerate(tracers)])

    if node.operator != "Reshape":
        same = node.operator == "DequantizeLinear"
        like = inputs if same else jax.tree.leaves(jax.eval_shape(traced, *inputs))
        check_size("it", like[0].size, limit)
    with jax.ensure_compile_time_eval(), np.errstate(all="ignore"):
        return np.asarray(_plain(_apply(node, inputs)))


def evaluate(node: Node, values: dict[str, Any], limit: int = MOST_CONSTANT_VALUES) -> Any:
    """A node's output. Of NumPy's arrays it is NumPy's, with at most `limit` values."""
    inputs = [values[name] if name else None for name in node.inputs]
    try:
        if all(isinstance(x, np.ndarray) for x in jax.tree.leaves(inputs)):
            return _on_host(node, inputs, limit)
        return _apply(node, inputs)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise ValueError(f"{node} cannot run: {error}") from error


def precompute(nodes: Iterable[Node], stored: dict[str, Any]) -> list[Node]:
    """Add to `stored` the values that follow from it alone, and return the other nodes."""
    rest, computed = [], 0
    for node in nodes:
        if all(name in stored for name in node.inputs if name):
            stored[node.output] = _plain(evaluate(node, stored, MOST_VALUES - computed))
            computed += 0 if node.operator == "Reshape" else stored[node.output].size
        else:
            rest.append(node)
    return rest


def run(nodes: Iterable[Node], values: dict[str, Any], outputs: Iterable[str]) -> list[Any]:
    """The named values, in ONNX's layout, given the inputs, weights and constants by name."""
    values = dict(values)
    for node in nodes:
        values[node.output] = evaluate(node, values)
    return [_plain(values[name]) for name in outputs]
