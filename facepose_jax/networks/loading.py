"""Loads an ONNX file, and refuses at once one that could not run."""

from os import PathLike
from pathlib import Path

import jax
import numpy as np

from facepose_jax.networks.folding import fold
from facepose_jax.networks.interpreter import run
from facepose_jax.networks.network import Network
from facepose_jax.networks.nodes import check_size

# The most that a protocol buffer can hold.
MOST_FILE_BYTES = 2**31 - 1


def _check_finite(network: Network) -> None:
    for name, weight in network.weights.items():
        if not np.isfinite(np.asarray(weight)).all():
            raise ValueError(f"the weights {name!r} are not all finite")


def _check_shapes(network: Network) -> None:
    """Trace the graph with one example, if the file declares its size."""
    if any(None in shape[1:] for shape in network.input_shapes):
        return
    examples = {
        name: jax.ShapeDtypeStruct([1 if size is None else size for size in shape], dtype)
        for name, shape, dtype in network.inputs
    }
    names = [node.output for node in network.nodes]
    results = jax.eval_shape(
        lambda network, examples: run(network.nodes, network.tensors() | examples, names),
        network,
        examples,
    )
    for node, result in zip(network.nodes, results, strict=True):
        check_size(str(node), result.size)


def load_onnx(path: str | PathLike[str], *, folded: bool = True) -> Network:
    """Read an ONNX file as a function of JAX arrays. No code in it is run.

    Args:
        path: the file. Its weights may be float32, float16 or quantised, and may lie in other files
            inside its folder.
        folded: whether to `fold` the network. If not, the weights stay as the file stores them, so
            a quantised network is a quarter of the size when saved, but slower.

    Returns:
        The network, whose leaves are its weights.

    Raises:
        ValueError: if the file is damaged or too large, points outside its folder, or uses an
            operator or attribute that is not supported, which the message names.
    """
    from facepose_jax.networks.parsing import parse

    path = Path(path)
    try:
        if (size := path.stat().st_size) > MOST_FILE_BYTES:
            raise ValueError(f"its {size:,} bytes are over the limit of {MOST_FILE_BYTES:,}")
        with path.open("rb") as file:
            network = parse(file.read(size), path.parent)
        network = fold(network) if folded else network
        _check_finite(network)
        _check_shapes(network)
    except ValueError as error:
        raise ValueError(f"cannot load {path}: {error}") from error
    return network
