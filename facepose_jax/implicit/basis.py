"""Bases of pose and other conditions: the φ(θ) in which every implicit model is linear."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float


class LinearBasis(eqx.Module):
    """φ(θ) = (1, cos θ₁ - 1, sin θ₁, ...), which spans Eq. 3 and 4 of Hüsken et al.

    The paper's K(θ - θ̄) is a rotation of K(θ), so one basis serves everybody whatever their mean
    pose. The cosine is shifted to keep float32 precision over narrow ranges.

    Attributes:
        angles: how many of the conditions are angles, of the head or of a light.
        amounts: how many more follow that enter φ as they are, such as the strength of a smile.
    """

    angles: int = eqx.field(static=True)
    amounts: int = eqx.field(static=True, default=0)

    @property
    def linear(self) -> "LinearBasis":
        """The basis within one piece, which is itself."""
        return self

    @property
    def inputs(self) -> int:
        """The length of θ."""
        return self.angles + self.amounts

    @property
    def terms(self) -> int:
        """The length of φ."""
        return 1 + 2 * self.angles + self.amounts

    def __call__(self, angles: Float[Array, " angles"]) -> Float[Array, " terms"]:
        """φ at one pose."""
        if angles.shape != (self.inputs,):
            raise ValueError(
                f"the basis takes {self.angles} angles and {self.amounts} amounts, "
                f"got shape {angles.shape}"
            )
        angles, amounts = angles[: self.angles], angles[self.angles :]
        pairs = jnp.stack([-2 * jnp.sin(angles / 2) ** 2, jnp.sin(angles)], axis=1)
        return jnp.concatenate([jnp.ones(1, pairs.dtype), pairs.ravel(), amounts])


class PiecewiseBasis(eqx.Module):
    """One linear basis per piece of pose space, each scaled by its weight (Eq. 6 and 7).

    Attributes:
        centres: the pose at the middle of each piece.
        widths: the Gaussian's standard deviation for each piece, in radians.
        amounts: as in `LinearBasis`. They play no part in the weights.
    """

    centres: Float[Array, "pieces angles"]
    widths: Float[Array, " pieces"]
    amounts: int = eqx.field(static=True, default=0)

    @property
    def linear(self) -> LinearBasis:
        """The basis within one piece."""
        return LinearBasis(self.centres.shape[1], self.amounts)

    @property
    def inputs(self) -> int:
        """The length of θ."""
        return self.linear.inputs

    @property
    def terms(self) -> int:
        """The length of φ."""
        return len(self.centres) * self.linear.terms

    def weights(self, angles: Float[Array, " angles"]) -> Float[Array, " pieces"]:
        """Eq. 7, as a softmax so that it stays finite far from every centre."""
        distance = jnp.sum((angles[None, : self.linear.angles] - self.centres) ** 2, axis=1)
        return jax.nn.softmax(-distance / (2 * self.widths**2) - jnp.log(self.widths))

    def __call__(self, angles: Float[Array, " angles"]) -> Float[Array, " terms"]:
        """φ at one pose."""
        within = self.linear(angles)
        return jnp.outer(self.weights(angles), within).ravel()


Basis = LinearBasis | PiecewiseBasis


def yaw_pieces(
    count: int, *, angles: int = 2, amounts: int = 0, reach: float = jnp.pi / 2
) -> PiecewiseBasis:
    """`count` even pieces that cover ±`reach` of the first angle, with the others at zero."""
    width = 2 * reach / count
    first = (jnp.arange(count, dtype=float) - (count - 1) / 2) * width
    return PiecewiseBasis(
        jnp.zeros((count, angles)).at[:, 0].set(first), jnp.full(count, width / 2, float), amounts
    )
