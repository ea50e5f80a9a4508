"""The face's symmetry: what a view's features would be in the mirrored photo."""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from facepose_jax.core.face import Face
from facepose_jax.core.maths import EXACT


class Mirror(eqx.Module):
    """A horizontal flip in feature space, which needs no image.

    Node n of the mirrored face has the features `features[partners[n]] @ reflections[n]`.

    Attributes:
        partners: each node's counterpart on the other side; itself on the midline.
        reflections: how each node's features change. Identity matrices if they don't.
        signs: -1 for each angle that mirroring negates, else 1.
    """

    partners: Int[Array, " nodes"]
    reflections: Float[Array, "nodes features features"]
    signs: Float[Array, " angles"]

    def __call__(self, face: Face) -> Face:
        """Mirror a face.

        Args:
            face: one face, or a batch.

        Returns:
            The features, angles and weights of its mirror image.
        """
        features = jnp.take(face.features, self.partners, axis=-2)
        return Face(
            jnp.einsum("...nf,nfg->...ng", features, self.reflections, precision=EXACT),
            face.angles * jnp.broadcast_to(self.signs, face.angles.shape),
            jnp.take(face.weights, self.partners, axis=-1),
        )
