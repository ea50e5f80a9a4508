"""Convolution with channels last, in the form that is fastest for its kernel."""

import math

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from facepose_jax.core.maths import EXACT
from facepose_jax.networks.operators.windows import AutoPad, Maps, Sizes, Window, window

Kernel = Float[Array, "outputs inputs *window"]
# Each tap is traced and compiled separately.
_MOST_TAPS = 49


def _pointwise(x: Maps, kernel: Kernel, sliding: Window) -> Maps:
    (x,) = sliding.taps(x)
    return jnp.einsum("...i,oi->...o", x, kernel.reshape(kernel.shape[:2]), precision=EXACT)


def _depthwise(x: Maps, kernel: Kernel, sliding: Window) -> Maps:
    """A sum of shifted products, which a CPU runs several times faster than a grouped `conv`."""
    taps = zip(sliding.taps(x), kernel.reshape(len(kernel), -1).T, strict=True)
    first, *rest = (tap * jnp.broadcast_to(weights, tap.shape) for tap, weights in taps)
    return sum(rest, first)


def _general(x: Maps, kernel: Kernel, sliding: Window, groups: int) -> Maps:
    last = (0, x.ndim - 1, *range(1, x.ndim - 1))
    return lax.conv_general_dilated(
        x,
        kernel,
        sliding.strides,
        sliding.padding,
        rhs_dilation=sliding.dilations,
        dimension_numbers=lax.ConvDimensionNumbers(last, tuple(range(x.ndim)), last),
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
    if x.shape[-1] != group * kernel.shape[1]:
        raise ValueError(f"it takes {group * kernel.shape[1]} channels, not {x.shape[-1]}")
    sliding = window(x, kernel.shape[2:], strides, dilations, pads, auto_pad)
    taps = math.prod(sliding.kernel)
    if group == taps == 1:
        y = _pointwise(x, kernel, sliding)
    elif group == x.shape[-1] == len(kernel) and taps <= _MOST_TAPS:
        y = _depthwise(x, kernel, sliding)
    else:
        y = _general(x, kernel, sliding, group)
    return y if bias is None else y + jnp.broadcast_to(bias, y.shape)
