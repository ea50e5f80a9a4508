"""Convolution with channels last, in the form that is fastest for its kernel."""

import math
from functools import wraps
from typing import Any

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from facepose_jax.core.maths import EXACT
from facepose_jax.networks.operators.depthwise import depthwise
from facepose_jax.networks.operators.windows import AutoPad, Maps, Sizes, Window, window

Kernel = Float[Array, "*window inputs outputs"]
# Each tap of a kernel is traced and compiled separately.
_MOST_TAPS = 49


def outputs_last(kernel: Any) -> Any:
    """ONNX's kernel, of outputs x inputs x window, as a `Kernel`."""
    return kernel.transpose(*range(2, kernel.ndim), 1, 0)


def _on_colours(x: Maps, kernel: Kernel, sliding: Window) -> Maps:
    """One matmul with the shifted colour planes. XLA's `conv` is slow with so few channels."""
    planes = [sliding.taps(plane) for plane in jnp.split(x, x.shape[-1], -1)]
    shifted = jnp.stack([tap[..., 0] for taps in zip(*planes, strict=True) for tap in taps])
    return jnp.tensordot(shifted, kernel.reshape(len(shifted), -1), (0, 0), precision=EXACT)


def _general(x: Maps, kernel: Kernel, sliding: Window, groups: int) -> Maps:
    maps = (0, x.ndim - 1, *range(1, x.ndim - 1))
    layouts = lax.ConvDimensionNumbers(maps, (x.ndim - 1, x.ndim - 2, *range(x.ndim - 2)), maps)
    return lax.conv_general_dilated(
        x,
        kernel,
        sliding.strides,
        sliding.padding,
        rhs_dilation=sliding.dilations,
        dimension_numbers=layouts,
        feature_group_count=groups,
        precision=EXACT,
    )


def conv(
    x: Maps,
    kernel: Kernel,
    bias: Float[Array, " outputs"] | None = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Sizes = None,
    group: int = 1,
    kernel_shape: Sizes = None,
    pads: Sizes = None,
    strides: Sizes = None,
) -> Maps:
    *size, inputs, outputs = kernel.shape
    if x.shape[-1] != group * inputs:
        raise ValueError(f"it takes {group * inputs} channels, not {x.shape[-1]}")
    sliding = window(x, size, strides, dilations, pads, auto_pad)
    taps = math.prod(size)
    if taps == group == 1:
        y = jnp.matmul(next(sliding.taps(x)), kernel.reshape(inputs, outputs), precision=EXACT)
    elif taps <= _MOST_TAPS and group == x.shape[-1] == outputs:
        y = depthwise(x, kernel.reshape(taps, outputs), sliding)
    elif taps <= _MOST_TAPS and group == 1 and inputs <= 3:
        y = _on_colours(x, kernel, sliding)
    else:
        y = _general(x, kernel, sliding, group)
    return y if bias is None else y + jnp.broadcast_to(bias, y.shape)


@wraps(conv, assigned=())
def onnx_conv(x: Maps, kernel: Float[Array, "outputs inputs ..."], *bias: Any, **rest: Any) -> Maps:
    """`conv` with ONNX's kernel, whose strided channels make a depthwise one 4x slower."""
    return conv(x, outputs_last(kernel), *bias, **rest)
