"""Bases of pose and other conditions: the φ(θ) in which every implicit model is linear."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.shapes import check_shape


class LinearBasis(eqx.Module):
    """The linear model's basis φ(θ) = (1, cos θ₁ - 1, sin θ₁, ...), which spans Eq. 3 and 4.

    The paper's K(θ - θ̄) is a rotation of K(θ), so one basis serves everybody whatever their mean
    pose. The cosine is shifted to keep float32 precision over narrow ranges.

    Attributes:
        angles: how many of the conditions are angles, of the head or of a light.
        amounts: how many further conditions enter φ unchanged, such as the strength of a smile.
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
        """Evaluate the basis at one pose.

        Args:
            angles: θ: the angles in radians, then the amounts.

        Returns:
            φ(θ): 1, then (cos - 1, sin) of each angle, then the amounts.

        Examples:
            >>> fp.implicit.LinearBasis(1)(jnp.array([jnp.pi / 2])).round(3).tolist()
            [1.0, -1.0, 1.0]
        """
        name = f"the basis's inputs ({self.angles} angles and {self.amounts} amounts)"
        check_shape(name, angles, (self.inputs,))
        angles, amounts = angles[: self.angles], angles[self.angles :]
        pairs = jnp.stack([-2 * jnp.sin(angles / 2) ** 2, jnp.sin(angles)], axis=1)
        return jnp.concatenate([jnp.ones(1, pairs.dtype), pairs.ravel(), amounts])


class PiecewiseBasis(eqx.Module):
    """One linear basis per piece of pose space, each scaled by its weight (Eq. 6 and 7).

    Attributes:
        centres: the pose at the middle of each piece, in radians.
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
        """Weight the pieces at one pose, by normalised Gaussians around their centres (Eq. 7).

        Args:
            angles: the angles in radians. Any amounts after them are ignored.

        Returns:
            Weights that sum to 1. A softmax keeps them finite far from every centre.
        """
        distance = jnp.sum((angles[None, : self.linear.angles] - self.centres) ** 2, axis=1)
        return jax.nn.softmax(-distance / (2 * self.widths**2) - jnp.log(self.widths))

    def __call__(self, angles: Float[Array, " angles"]) -> Float[Array, " terms"]:
        """Evaluate the basis at one pose.

        Args:
            angles: θ: the angles in radians, then the amounts.

        Returns:
            φ(θ): for each piece in turn, the linear basis times that piece's weight.
        """
        within = self.linear(angles)
        return jnp.outer(self.weights(angles), within).ravel()


Basis = LinearBasis | PiecewiseBasis


def yaw_pieces(
    count: int, *, angles: int = 2, amounts: int = 0, reach: float = jnp.pi / 2
) -> PiecewiseBasis:
    """Make a piecewise basis that divides the first angle, usually yaw, into equal ranges.

    Args:
        count: the number of pieces.
        angles: the number of pose angles. The pieces are centred on zero in all but the first.
        amounts: the number of further conditions, as in `LinearBasis`.
        reach: the pieces cover the first angle from -`reach` to `reach`, in radians.

    Returns:
        A basis whose Gaussians have a standard deviation of half a piece's range.

    Examples:
        >>> jnp.degrees(fp.implicit.yaw_pieces(3).centres[:, 0]).round().tolist()
        [-60.0, 0.0, 60.0]
    """
    width = 2 * reach / count
    first = (jnp.arange(count, dtype=float) - (count - 1) / 2) * width
    return PiecewiseBasis(
        jnp.zeros((count, angles)).at[:, 0].set(first), jnp.full(count, width / 2, float), amounts
    )
