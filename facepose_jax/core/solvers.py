"""Small linear systems, meant to be solved by the thousand under `vmap`.

They avoid `jnp.linalg`: on a CPU its batched routines wait on XLA's own thread pool, and hang for
good once as many run side by side as there are cores (seen with jaxlib 0.10.2).
"""

import functools

import jax
import jax.numpy as jnp
from jax.custom_batching import sequential_vmap
from jaxtyping import Array, Float

from facepose_jax.core.maths import EXACT

_FEW_TERMS = 8
# For large factorisations that may run side by side: under `vmap` these take one matrix at a time.
eigh_sequential, qr_sequential, svd_sequential = (
    sequential_vmap(lambda matrix: jnp.linalg.eigh(matrix)),
    sequential_vmap(lambda matrix: jnp.linalg.qr(matrix)),
    sequential_vmap(lambda matrix: jnp.linalg.svd(matrix)),
)


def _orthonormal(vectors: Float[Array, "count size *n"]) -> Float[Array, "count size *n"]:
    """Modified Gram-Schmidt, with a second pass to restore orthogonality lost to rounding."""
    order = jnp.arange(len(vectors)).reshape(-1, *[1] * (vectors.ndim - 1))

    def step(vectors: Array, index: Array) -> tuple[Array, None]:
        pivot = vectors[index][None]
        overlap = jnp.sum(vectors * pivot, axis=1, keepdims=True)
        scale = jax.lax.rsqrt(overlap[index][None])
        removed = jnp.where(order > index, overlap * scale**2, 0)
        return jnp.where(order == index, scale, 1) * vectors - removed * pivot, None

    return jax.lax.scan(step, vectors, jnp.tile(order.ravel(), 2))[0]


def ridge_solver(
    design: Float[Array, "rows terms *n"], ridge: Float[Array, " terms"]
) -> Float[Array, "terms rows *n"]:
    """Ridge regression: the matrix from `y` to the `b` minimising `|design b - y|² + Σ ridge b²`.

    It uses QR, since normal equations lose too much in float32 on narrow pose ranges. With a
    positive ridge, value and gradient are finite at any rank. Further axes are separate problems,
    which a CPU solves faster than under `vmap`.
    """
    root, batch = jnp.sqrt(ridge), tuple(range(2, design.ndim))
    prior = jnp.broadcast_to(jnp.expand_dims(jnp.diag(root), batch), (len(root), *design.shape[1:]))
    q = _orthonormal(jnp.concatenate([design.swapaxes(0, 1), prior], axis=1))
    # The rows of Q that belong to the ridge equal √ridge R⁻¹, so no back-substitution is needed.
    top, bottom = jnp.split(q, [len(design)], axis=1)
    inverse = bottom / jnp.expand_dims(root, (0, *batch))
    if len(root) > _FEW_TERMS:
        return jnp.einsum("kt...,kr...->tr...", inverse, top, precision=EXACT)
    return functools.reduce(
        jnp.add, (a[:, None] * b[None] for a, b in zip(inverse, top, strict=True))
    )


def invert_positive(matrix: Float[Array, "n n"]) -> tuple[Float[Array, "n n"], Float[Array, ""]]:
    """The inverse and log determinant of a well-conditioned, positive definite matrix."""
    order = jnp.arange(len(matrix))

    def eliminate(a: Array, index: Array) -> tuple[Array, Array]:
        here, pivot = order == index, a[index, index]
        row = jnp.where(here, -1, a[index])
        rest = jnp.where(here[:, None] | here[None], 0, a)
        return rest - jnp.outer(row, row / pivot), pivot

    # The sweep operator (Gauss-Jordan elimination), applied to every index, gives -inverse.
    swept, pivots = jax.lax.scan(eliminate, (matrix + matrix.T) / 2, order)
    return -swept, jnp.log(pivots).sum()


def solve_positive(matrix: Float[Array, "n n"], right: Float[Array, "n k"]) -> Float[Array, "n k"]:
    """Solve `matrix @ x = right` for a well-conditioned, positive definite matrix.

    The gradient is implicit: one more solve, with no differentiation through the elimination.
    """
    inverse, _ = invert_positive(jax.lax.stop_gradient(matrix))
    return jax.lax.custom_linear_solve(
        lambda x: jnp.matmul(matrix, x, precision=EXACT),
        right,
        lambda _, b: jnp.matmul(inverse, b, precision=EXACT),
        symmetric=True,
    )
