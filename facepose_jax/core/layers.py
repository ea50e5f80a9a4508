"""Makes equinox's linear layers from given weights, and names the functions that networks hold."""

import inspect

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

# The function with which an `eqx.nn.MLP` ends by default. It has no public name.
MLP_IDENTITY = inspect.signature(eqx.nn.MLP).parameters["final_activation"].default


def linear(
    weight: Float[Array, "*stack outputs inputs"], bias: Float[Array, "*stack outputs"]
) -> eqx.nn.Linear:
    """The layer `weight @ x + bias`. Leading axes stack layers, to be called under `vmap`."""
    outputs, inputs = weight.shape[-2:]
    blank = jax.eval_shape(lambda: eqx.nn.Linear(inputs, outputs, key=jax.random.key(0)))
    return eqx.tree_at(lambda layer: (layer.weight, layer.bias), blank, (weight, bias))


def random_linear(
    key: PRNGKeyArray, inputs: int, outputs: int, *, gain: float = 1.4
) -> eqx.nn.Linear:
    """A layer with Gaussian weights and no bias, which scales a vector's spread by `gain`."""
    weight = jax.random.normal(key, (inputs, outputs)) * gain / inputs**0.5
    return linear(weight.T, jnp.zeros(outputs))
