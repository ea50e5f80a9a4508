"""The learned filters that give each level of the search its features."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from facepose_jax.core.maths import unit

JET_STRIDE = 4
Map = Float[Array, "rows columns channels"]


class Dense(eqx.Module):
    """An affine map of the last axis, or the weights of a channels-last convolution.

    On a CPU, `eqx.nn.Conv2d` takes a fifth longer, and `eqx.nn.Linear` up to twice as long on a few
    rows at once.
    """

    weight: Float[Array, "inputs outputs"]
    bias: Float[Array, " outputs"]

    def __call__(self, x: Float[Array, "*n inputs"]) -> Float[Array, "*n outputs"]:
        """`x @ weight + bias`."""
        return x @ self.weight + self.bias.reshape((1,) * (x.ndim - 1) + (-1,))


def dense(key: PRNGKeyArray, inputs: int, outputs: int, *, gain: float = 1.4) -> Dense:
    """A random map that scales a vector's spread by `gain`."""
    weight = jax.random.normal(key, (inputs, outputs)) * gain / inputs**0.5
    return Dense(weight, jnp.zeros(outputs))


def _convolve(x: Map, weight: Float[Array, "inputs outputs"], side: int, padding: str) -> Map:
    kernel = weight.astype(x.dtype).reshape(side, side, x.shape[-1], -1)
    numbers = ("NHWC", "HWIO", "NHWC")
    return jax.lax.conv_general_dilated(x[None], kernel, (1, 1), padding, None, None, numbers)[0]


def _strided(x: Map, weight: Float[Array, "inputs outputs"], stride: int, mode: str) -> Map:
    """Filters two strides wide, centred on each block of `stride` pixels.

    Folding blocks into channels keeps the convolution unstrided, which a CPU runs much faster.
    """
    half = stride // 2
    x = jnp.pad(x, [(half, half + -length % stride) for length in x.shape[:2]] + [(0, 0)], mode)
    rows, columns = x.shape[0] // stride, x.shape[1] // stride
    blocks = x.reshape(rows, stride, columns, -1).swapaxes(1, 2).reshape(rows, columns, -1)
    return _convolve(blocks, weight, 2, "VALID")


def learned_jets(layer: Dense, image: Float[Array, "height width"]) -> Map:
    """Responses of 8x8 filters at every fourth pixel.

    As with Gabor jets, the filters have no mean and each jet is scaled to a common length, so
    brightness and local contrast drop out.
    """
    filters = unit((layer.weight - layer.weight.mean(axis=0, keepdims=True)).T).T
    jets = _strided(jnp.log(jnp.maximum(image, 0) + 0.06)[..., None], filters, JET_STRIDE, "edge")
    jets *= jax.lax.rsqrt(jnp.mean(jets**2, axis=-1, keepdims=True) + 0.01)
    return jax.nn.relu(jets + layer.bias[None, None])


def coarsen(layer: Dense, x: Map) -> Map:
    """4x4 filters at every second position."""
    return jax.nn.relu(_strided(x, layer.weight, 2, "constant") + layer.bias[None, None])


def widen(layer: Dense, x: Map) -> Map:
    """A residual 3x3 convolution, which widens the receptive field."""
    return jax.nn.relu(x + _convolve(x, layer.weight, 3, "SAME") + layer.bias[None, None])


def spread(points: Float[Array, "nodes 2"], cells: int, span: float) -> Float[Array, "nodes area"]:
    """Bilinear weights of crop points on a square map of `cells` a side that covers `span`.

    Sampling is then a matmul, and so is its gradient.
    """
    position = (points / span + 0.5) * cells - 0.5
    steps = jnp.arange(cells, dtype=points.dtype)[None, None]
    x, y = jnp.moveaxis(jax.nn.relu(1 - jnp.abs(position[..., None] - steps)), 1, 0)
    return (y[:, :, None] * x[:, None, :]).reshape(len(points), -1)
