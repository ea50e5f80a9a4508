"""The extractor for an ArcFace-style network: one embedding of an aligned colour crop."""

import math
from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.face import Face
from facepose_jax.core.maths import smoothstep
from facepose_jax.features.alignment import Alignment
from facepose_jax.features.extractor import Extractor
from facepose_jax.features.upright import upright_angles
from facepose_jax.graph import Location
from facepose_jax.networks import Network

# Over these azimuths the mirror image comes to count. Nearer the front it is not worth its time.
_MIRRORED = math.radians(25), math.radians(35)


def takes_channels_last(network: Network) -> bool:
    """Whether its input is (batch, height, width, 3), as in files converted from TensorFlow."""
    return network.input_shapes[0][1] != 3 and network.input_shapes[0][-1] == 3


class Embedder(Extractor):
    """A face as one embedding from an ArcFace-style network, such as SFace.

    A face that is turned aside gets the mean of its own embedding and its mirror image's. The
    result is differentiable in the pixels, the location, the alignment and the network's weights.

    Attributes:
        network: takes a batch of square colour crops, and gives a vector for each.
        alignment: cuts those crops.
        input_range: the values that the network takes for black and for white.
        bgr: whether it takes the channels as blue, green, red.
    """

    network: Network
    alignment: Alignment
    input_range: tuple[float, float] = eqx.field(static=True, default=(-1.0, 1.0))
    bgr: bool = eqx.field(static=True, default=False)
    colour: ClassVar[bool] = True

    def __check_init__(self) -> None:
        black, white = self.input_range
        if not -math.inf < black < white < math.inf:
            raise ValueError(
                f"the input range is the values of black and then white, got {self.input_range}"
            )

    @property
    def crop(self) -> Alignment:  # type: ignore[override]
        """The alignment."""
        return self.alignment

    def embed(self, crops: Float[Array, "batch p p 3"]) -> Float[Array, "batch features"]:
        """The network's own output for aligned RGB crops with values in [0, 1]."""
        black, white = self.input_range
        pixels = black + (white - black) * (crops[..., ::-1] if self.bgr else crops)
        if not takes_channels_last(self.network):
            pixels = pixels.transpose(0, 3, 1, 2)
        return self.network(pixels).reshape(len(crops), -1)

    def extract(self, image: Float[Array, "p p 3"], location: Location) -> Face:
        """One node that holds the embedding. Its length is kept, as a sign of quality."""
        angles = upright_angles(location)
        share = smoothstep(jnp.abs(angles[0]), *_MIRRORED)
        plain = self.embed(image[None])
        mirrored = jax.lax.cond(share > 0, lambda: self.embed(image[None, :, ::-1]), lambda: plain)
        embedding = plain + (mirrored - plain) * (share / (1 + share)).astype(plain.dtype)
        return Face(embedding.astype(image.dtype), angles, jnp.ones(1, image.dtype))
