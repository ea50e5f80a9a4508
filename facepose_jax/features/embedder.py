"""The extractor for an ArcFace-style network: one embedding of an aligned colour crop."""

from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from facepose_jax.core.face import Face
from facepose_jax.core.maths import EXACT, smoothstep, unit
from facepose_jax.features.alignment import Alignment
from facepose_jax.features.extractor import Extractor
from facepose_jax.features.upright import upright_angles
from facepose_jax.graph import Location
from facepose_jax.networks import Network

# The azimuths over which the mirror image comes to count. Nearer the front it is not worth its time.
_MIRRORED = np.radians([25, 35]).tolist()


class Embedder(Extractor):
    network: Network
    alignment: Alignment
    input_range: tuple[float, float] = eqx.field(static=True, default=(-1.0, 1.0))
    bgr: bool = eqx.field(static=True, default=False)
    colour: ClassVar[bool] = True

    @property
    def crop(self) -> Alignment:  # type: ignore[override]
        """The alignment."""
        return self.alignment

    def embed(self, crops: Float[Array, "batch p p 3"]) -> Float[Array, "batch features"]:
        """The network's own output for aligned RGB crops with values in [0, 1]."""
        low, high = self.input_range
        pixels = low + (high - low) * (crops[..., ::-1] if self.bgr else crops)
        return self.network(pixels.transpose(0, 3, 1, 2)).reshape(len(crops), -1)

    def extract(self, image: Float[Array, "p p 3"], location: Location) -> Face:
        angles = upright_angles(location)
        share = smoothstep(jnp.abs(angles[0]), _MIRRORED[0], _MIRRORED[1])
        (plain,) = self.embed(image[None])
        mirrored = jax.lax.cond(share > 0, lambda: self.embed(image[None, :, ::-1])[0], lambda: plain)
        return Face(((plain + share * mirrored) / (1 + share))[None], angles, jnp.ones(1))
