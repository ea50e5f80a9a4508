"""Runs a batch. On a CPU the convolutions take one image at a time, which stays in the cache."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jax import lax
from jaxtyping import Array

from facepose_jax.networks.interpreter import run
from facepose_jax.networks.nodes import Node
from facepose_jax.networks.operators import OPERATORS

Values = dict[str, Any]
# A matmul repacks its matrix in every call. From 2 MB on, that costs more than the cache saves.
_LARGE_WEIGHT = 2**19


def _singly_on_cpu(
    function: Callable[[Values, Array], Values],
) -> Callable[[Values, Array], Values]:
    """The same function of weights and an image, whose `vmap` is a loop on a CPU."""
    function = jax.jit(function)
    looped = jax.custom_batching.sequential_vmap(function)

    @eqx.filter_custom_jvp
    def by_platform(weights: Values, image: Array) -> Values:
        return lax.platform_dependent(weights, image, cpu=looped, default=function)

    # Inside a loop, the gradients of convolutions are very slow.
    by_platform.def_jvp(partial(eqx.filter_jvp, function))
    return by_platform


def _keeps_examples_apart(node: Node, image: Array, stored: Values) -> bool:
    options = dict(node.attributes)
    if node.operator == "Transpose":
        return options.get("perm", ())[:1] == (0,)
    if node.operator == "Concat":
        return options["axis"] % image.ndim != 0 and not set(node.inputs) & set(stored)
    if OPERATORS[node.operator].layout == "any":
        operands = (stored[name].shape for name in node.inputs if name in stored)
        return all(shape[: max(len(shape) + 1 - image.ndim, 0)] in ((), (1,)) for shape in operands)
    return OPERATORS[node.operator].layout == "last" and node.inputs[0] not in stored


def _split(
    nodes: Sequence[Node], name: str, images: Array, stored: Values
) -> tuple[list[Node], list[Node]]:
    """The trunk, which treats each image alone, and the head, from the first large weight on.

    The head takes the whole batch, so that its weights are read once.
    """
    trunk, head, known = [], [], {"", name, *stored}
    for node in nodes:
        small = all(stored[x].size < _LARGE_WEIGHT for x in node.inputs if x in stored)
        if small and known.issuperset(node.inputs) and _keeps_examples_apart(node, images, stored):
            trunk.append(node)
            known.add(node.output)
        else:
            head.append(node)
    return trunk, head


def run_trunk(
    nodes: Sequence[Node], stored: Values, name: str, images: Array, outputs: Sequence[str]
) -> tuple[list[Node], Values]:
    """Run the nodes that treat each image alone.

    Args:
        nodes: the graph, without the nodes that depend on `stored` alone.
        stored: the weights, and the constants as NumPy's arrays.
        name: that of the graph's only input.
        images: its value.
        outputs: the names of the graph's results.

    Returns:
        The other nodes, and the batched values that they and the outputs need.
    """
    trunk, head = _split(nodes, name, images, stored)
    read = {*outputs, *(source for node in head for source in node.inputs)}
    handed = sorted(read & {name, *(node.output for node in trunk)})
    constants = {key: value for key, value in stored.items() if isinstance(value, np.ndarray)}
    weights = {key: value for key, value in stored.items() if key not in constants}

    def of_one(weights: Values, image: Array) -> Values:
        results = run(trunk, constants | weights | {name: image[None]}, handed)
        return {key: value[0] for key, value in zip(handed, results, strict=True)}

    return head, jax.vmap(_singly_on_cpu(of_one), (None, 0))(weights, images)
