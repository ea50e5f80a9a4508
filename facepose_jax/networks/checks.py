"""Checks a graph's structure, whether it comes from an ONNX file or a saved one."""

import inspect
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Literal, get_args, get_origin

from facepose_jax.networks.nodes import MOST_NODES, Node
from facepose_jax.networks.operators import OPERATORS


@cache
def _signature(operator: str) -> inspect.Signature:
    return inspect.signature(OPERATORS[operator].function)


def check_operators(names: Iterable[str]) -> None:
    """Refuse all unsupported operators at once, so that one error shows all that is missing."""
    if unknown := sorted(set(names) - set(OPERATORS)):
        raise ValueError(f"these operators are not supported: {', '.join(unknown)}")


def _check_arguments(node: Node) -> None:
    signature = _signature(node.operator)
    for name, value in node.attributes:
        if name not in signature.parameters:
            raise ValueError(f"{node} has the attribute {name}, which is not supported")
        allowed = signature.parameters[name].annotation
        if get_origin(allowed) is Literal and value not in get_args(allowed):
            raise ValueError(f"{node} has {name}={value!r}; only {get_args(allowed)} are supported")
    try:
        signature.bind(*node.inputs, **dict(node.attributes))
    except TypeError as error:
        raise ValueError(f"{node} has the wrong inputs or attributes: {error}") from error


def check_graph(
    nodes: Sequence[Node], arrays: Iterable[str], constants: Iterable[str], outputs: Sequence[str]
) -> None:
    """Check that the nodes can run in their order, with shapes that do not depend on the data.

    Args:
        nodes: the graph.
        arrays: the names of the inputs and weights.
        constants: the names of the values that are known when tracing.
        outputs: the names of the results.

    Raises:
        ValueError: naming the first node that cannot.
    """
    if len(nodes) > MOST_NODES:
        raise ValueError(f"its {len(nodes):,} nodes are over the limit of {MOST_NODES:,}")
    check_operators(node.operator for node in nodes)
    static = {"", *constants}
    known = {*static, *arrays}
    for node in nodes:
        _check_arguments(node)
        if missing := set(node.inputs) - known:
            raise ValueError(f"{node} reads {min(missing)!r}, which nothing before it gives")
        if node.output in known:
            raise ValueError(f"{node} is not the first to give it")
        if not static.issuperset(static_inputs(node)):
            raise ValueError(f"{node} takes a shape or index from the data, which is not supported")
        known.add(node.output)
        if node.operator == "Shape" or static.issuperset(node.inputs):
            static.add(node.output)
    if not outputs:
        raise ValueError("it has no output")
    if missing := set(outputs) - (known - {""}):
        raise ValueError(f"nothing gives its output {min(missing)!r}")


def static_inputs(node: Node) -> list[str]:
    """The inputs of a node that must be known when tracing."""
    return [name for at, name in enumerate(node.inputs) if at in OPERATORS[node.operator].static]
