"""Operators that rearrange values. NumPy's arrays stay NumPy's, so computed shapes are static."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from facepose_jax.core.trees import namespace
from facepose_jax.networks.operators.arithmetic import Tensor

Integers = Sequence[int] | np.ndarray


def integers(values: Integers) -> tuple[int, ...]:
    return tuple(int(value) for value in np.ravel(values))


def concat(first: Tensor, *rest: Tensor, axis: int) -> Tensor:
    return namespace((first, rest)).concatenate((first, *rest), axis)


def expand(x: Tensor, shape: Integers) -> Tensor:
    return namespace(x).broadcast_to(x, np.broadcast_shapes(x.shape, integers(shape)))


def flatten(x: Tensor, *, axis: int = 1) -> Tensor:
    return x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


def gather(x: Tensor, indices: np.ndarray, *, axis: int = 0) -> Tensor:
    # JAX would fill in for an index that is out of range.
    if np.any((indices < -x.shape[axis]) | (indices >= x.shape[axis])):
        raise ValueError(f"an index is outside an axis of {x.shape[axis]}")
    return namespace(x).take(x, indices, axis)


def _cropped(x: Tensor, widths: np.ndarray) -> Tensor:
    ends = zip(x.shape, widths, strict=True)
    return x[tuple(slice(before, max(size - after, 0)) for size, (before, after) in ends)]


def pad(
    x: Tensor,
    pads: Integers,
    value: Any = None,
    axes: Integers | None = None,
    *,
    mode: Literal["constant", "reflect", "edge", "wrap"] = "constant",
) -> Tensor:
    widths = np.zeros((x.ndim, 2), int)
    widths[slice(None) if axes is None else list(axes)] = np.reshape(pads, (2, -1)).T
    added, cut = np.maximum(widths, 0), np.maximum(-widths, 0)
    if mode != "constant":
        return namespace(x).pad(_cropped(x, cut), added, mode)
    # Cropping comes last here, since it may reach into the other end's padding.
    fill = np.ravel(value)[0] if value else 0
    return _cropped(namespace(x).pad(x, added, constant_values=fill), cut)


def reshape(x: Tensor, shape: Integers, *, allowzero: int = 0) -> Tensor:
    sizes = enumerate(integers(shape))
    return x.reshape([size if size or allowzero else x.shape[axis] for axis, size in sizes])


def strided_slice(
    x: Tensor,
    starts: Integers,
    ends: Integers,
    axes: Integers | None = None,
    steps: Integers | None = None,
) -> Tensor:
    index = [slice(None)] * x.ndim
    axes = range(len(starts)) if axes is None else axes
    steps = [1] * len(starts) if steps is None else steps
    for axis, start, end, step in zip(*map(integers, (axes, starts, ends, steps)), strict=True):
        # Huge ends stand for "to the end", and would overflow JAX's int32.
        size = x.shape[axis]
        index[axis] = slice(min(max(start, -size), size), min(max(end, -size - 1), size), step)
    return x[tuple(index)]


def squeeze(x: Tensor, axes: Integers | None = None) -> Tensor:
    return x.squeeze(None if axes is None else integers(axes))


def unsqueeze(x: Tensor, axes: Integers) -> Tensor:
    return namespace(x).expand_dims(x, integers(axes))
