"""Pools, with channels last, and reductions."""

from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
from jax import lax

from facepose_jax.core.maths import safe_sqrt
from facepose_jax.networks.operators.arithmetic import Tensor
from facepose_jax.networks.operators.shapes import Integers, integers
from facepose_jax.networks.operators.windows import AutoPad, Maps, Sizes, Window, window


def _rounded_up(x: Maps, sliding: Window) -> Window:
    """Pads the far ends for a last, partial window, unless that would start in the padding."""
    padding = []
    for size, (before, after), step, span in zip(
        x.shape[1:-1], sliding.padding, sliding.strides, sliding.spans, strict=True
    ):
        extra = -(size + before + after - span) % step
        padding.append((before, after + extra * (after + extra < span)))
    return sliding._replace(padding=tuple(padding))


def _reduce(x: Maps, start: float, combine: Callable[..., Any], sliding: Window) -> Maps:
    kernel, strides, dilations = ((1, *part, 1) for part in sliding[:3])
    padding = ((0, 0), *sliding.padding, (0, 0))
    return lax.reduce_window(x, start, combine, kernel, strides, padding, None, dilations)


def max_pool(
    x: Maps,
    *,
    kernel_shape: Sequence[int],
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: int = 0,
    dilations: Sizes = None,
    pads: Sizes = None,
    storage_order: int = 0,
    strides: Sizes = None,
) -> Maps:
    sliding = window(x, kernel_shape, strides, dilations, pads, auto_pad)
    sliding = _rounded_up(x, sliding) if ceil_mode else sliding
    return _reduce(x.astype("float32"), -jnp.inf, lax.max, sliding).astype(x.dtype)


def average_pool(
    x: Maps,
    *,
    kernel_shape: Sequence[int],
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    dilations: Sizes = None,
    pads: Sizes = None,
    strides: Sizes = None,
) -> Maps:
    declared = window(x, kernel_shape, strides, dilations, pads, auto_pad)
    sliding = _rounded_up(x, declared) if ceil_mode else declared
    # The padding that rounding up adds never counts.
    counted = jnp.ones((1, *x.shape[1:-1], 1), x.dtype)
    counted = jnp.pad(
        counted, ((0, 0), *declared.padding, (0, 0)), constant_values=count_include_pad
    )
    ends = zip(sliding.padding, declared.padding, strict=True)
    beyond = sliding._replace(padding=tuple((0, a[1] - b[1]) for a, b in ends))
    return _reduce(x, 0.0, lax.add, sliding) / _reduce(counted, 0.0, lax.add, beyond)


def global_average_pool(x: Maps) -> Maps:
    return jnp.mean(x, tuple(range(1, x.ndim - 1)), keepdims=True)


def length(x: Tensor, axis: tuple[int, ...], *, keepdims: bool) -> Tensor:
    return safe_sqrt(jnp.sum(x * x, axis, keepdims=keepdims))


def reduction(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def reduce(
        x: Tensor, axes: Integers | None = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0
    ) -> Tensor:
        chosen = () if axes is None else integers(axes)
        if not chosen and not noop_with_empty_axes:
            chosen = tuple(range(x.ndim))
        return function(x, chosen, keepdims=bool(keepdims))

    return reduce
