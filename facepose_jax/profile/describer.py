"""The features of the `profile` model: the usual nodes, then the shared space's."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from facepose_jax.core.face import Face
from facepose_jax.core.maths import smoothstep
from facepose_jax.features import Describer, Extractor, distil, measure
from facepose_jax.graph import FaceShape, Location
from facepose_jax.profile.cues import cues
from facepose_jax.profile.shared_space import SharedSpace

# The azimuths between which a face stops counting as frontal, and starts to count as a profile.
_FRONTAL, _PROFILE = np.radians([40, 20]).tolist(), np.radians([45, 60]).tolist()
# How far the side that a profile shows speaks for the other.
_SYMMETRY = 1 / 3


class ProfileDescriber(Extractor):
    """Adds nodes that hold the right and then the left side's place in the shared space.

    They have no weight at three-quarter views, where the usual nodes are enough.
    """

    describer: Describer
    shape: FaceShape
    space: SharedSpace

    def check(self, face: Face) -> None:
        """Refuse a face whose first nodes are not the plain describer's."""
        nodes = len(self.shape.names)
        self.describer.check(Face(face.features[:nodes], face.angles, face.weights[:nodes]))

    def extract(self, image: Float[Array, "height width"], location: Location) -> Face:
        """The features of the face at `location`."""
        measured = measure(self.describer.bank, image, location)
        face = distil(self.describer, measured)
        sides = cues(self.shape, self.describer, image, location, measured)
        azimuth = face.angles[0]
        shown = jnp.stack([azimuth >= 0, azimuth < 0])
        nearer = jax.tree.map(lambda x: jnp.where(shown[0], x[0], x[1]), sides)
        frontal, profile = (
            smoothstep(jnp.abs(azimuth), *_FRONTAL),
            smoothstep(jnp.abs(azimuth), *_PROFILE),
        )
        places = jnp.where(
            frontal > 0,
            jax.vmap(self.space.of_frontal)(sides),
            self.space.of_profile(nearer)[None],
        )
        features = places.reshape(-1, face.features.shape[1])
        weights = jnp.repeat(frontal + profile * jnp.where(shown, 1, _SYMMETRY), len(features) // 2)
        return Face(
            jnp.concatenate([face.features, features]),
            face.angles,
            jnp.concatenate([face.weights, weights]),
        )
