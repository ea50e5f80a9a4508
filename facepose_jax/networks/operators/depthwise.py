"""Depthwise convolution as a sum of shifted products, which XLA fuses into one pass.

On a CPU that is several times faster than `feature_group_count`.
"""

from functools import partial, reduce

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from facepose_jax.networks.operators.windows import Maps, Window

Taps = Float[Array, "taps channels"]


def _shifted_products(x: Maps, kernel: Taps, sliding: Window) -> Maps:
    rows = lax.split(lax.expand_dims(kernel, range(1, x.ndim - 1)), [1] * len(kernel))
    return reduce(lax.add, map(lax.mul, sliding.taps(x), rows))


def _backwards(y: Maps, kernel: Taps, sliding: Window, space: tuple[int, ...]) -> Maps:
    """The transposed convolution: the mirrored kernel on `y`, spread out by the strides."""
    axes = zip(space, y.shape[1:-1], sliding.strides, sliding.spans, sliding.padding, strict=True)
    spread = [
        (span - 1 - before, size + before - 1 - (count - 1) * step, step - 1)
        for size, count, step, span, (before, _) in axes
    ]
    y = lax.pad(y, y.dtype.type(0), [(0, 0, 0), *spread, (0, 0, 0)])
    plain = sliding._replace(strides=(1,) * len(space), padding=((0, 0),) * len(space))
    return _shifted_products(y, jnp.flip(kernel, 0), plain)


@partial(jax.custom_jvp, nondiff_argnums=(2,))
def depthwise(x: Maps, kernel: Taps, sliding: Window) -> Maps:
    return _shifted_products(x, kernel, sliding)


@depthwise.defjvp
def _(
    sliding: Window, primals: tuple[Maps, Taps], tangents: tuple[Maps, Taps]
) -> tuple[Maps, Maps]:
    # Written as a transpose, so that `grad` gets one fused pass too, not a padded copy a tap.
    (x, kernel), (dx, dkernel) = primals, tangents
    y = depthwise(x, kernel, sliding)
    backwards = partial(_backwards, kernel=kernel, sliding=sliding, space=x.shape[1:-1])
    (dy,) = jax.linear_transpose(backwards, y)(dx)
    return y, dy + _shifted_products(x, dkernel, sliding)
