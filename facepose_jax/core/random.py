"""Many small random numbers from one key."""

import math

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray


class RandomStream:
    """A stream of random numbers, sliced from one draw of `count`. Use it in one traced function.

    A separate `jax.random` call per scalar makes scenes with a hundred parameters slow to compile.
    """

    def __init__(self, key: PRNGKeyArray, *, count: int = 256) -> None:
        key, self._key = jax.random.split(key)
        # Drawn as float32, so that a key gives the same numbers with 64 bits enabled.
        self._numbers = jax.random.uniform(key, (count,), jnp.float32, 1e-6, 1 - 1e-6).astype(float)
        self._used = 0

    def key(self) -> PRNGKeyArray:
        """A new key, for large arrays."""
        key, self._key = jax.random.split(self._key)
        return key

    def uniform(self, low: Array | float = 0.0, high: Array | float = 1.0, *shape: int) -> Array:
        """Uniform between `low` and `high`."""
        start, self._used = self._used, self._used + math.prod(shape)
        if self._used > len(self._numbers):
            raise ValueError(f"more than {len(self._numbers)} numbers were drawn; raise `count`")
        return low + (high - low) * self._numbers[start : self._used].reshape(shape)

    def log_uniform(self, low: float, high: float, *shape: int) -> Array:
        """Log-uniform between `low` and `high`."""
        return jnp.exp(self.uniform(math.log(low), math.log(high), *shape))

    def normal(self, spread: Array | float = 1.0, *shape: int) -> Array:
        """Gaussian with mean zero and standard deviation `spread`."""
        return spread * math.sqrt(2) * jax.lax.erf_inv(self.uniform(-1, 1, *shape))

    def chance(self, probability: Array | float, *shape: int) -> Array:
        """Bernoulli: 1.0 with the given probability, else 0.0."""
        return (self.uniform(0, 1, *shape) < probability).astype(float)

    def index(self, length: int) -> Array:
        """An integer in `range(length)`."""
        return jnp.minimum(self.uniform(0, length).astype(jnp.int32), length - 1)


def smooth_noise(key: PRNGKeyArray, cells: tuple[int, int], shape: tuple[int, int]) -> Array:
    """Unit Gaussian noise on a grid of `cells`, enlarged bicubically to `shape`."""
    return jax.image.resize(
        jax.random.normal(key, cells, jnp.float32).astype(float), shape, "cubic"
    )
