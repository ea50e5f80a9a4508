"""The face's symmetry: what a view's features would be in the mirrored photo."""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from facepose_jax.core.face import Face
from facepose_jax.core.maths import EXACT


class Mirror(eqx.Module):
    """Node n of the mirrored face has the features `features[partners[n]] @ reflections[n]`.

    Attributes:
        partners: the node that each one trades places with; itself on the midline.
        reflections: identity matrices, if mirroring leaves the features as they are.
        signs: -1 for each angle that mirroring negates, else 1.
    """

    partners: Int[Array, " nodes"]
    reflections: Float[Array, "nodes features features"]
    signs: Float[Array, " angles"]

    def __call__(self, face: Face) -> Face:
        """The mirror image of one face, or of a batch."""
        features = jnp.take(face.features, self.partners, axis=-2)
        return Face(
            jnp.einsum("...nf,nfg->...ng", features, self.reflections, precision=EXACT),
            face.angles * jnp.broadcast_to(self.signs, face.angles.shape),
            jnp.take(face.weights, self.partners, axis=-1),
        )
