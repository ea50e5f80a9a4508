"""What an extractor gives and a gallery takes."""

import equinox as eqx
from jaxtyping import Array, Float


class Face(eqx.Module):
    """The features of one view of a face, from any extractor. Leading axes are batches.

    Attributes:
        features: one vector per node. A whole-face embedding is a face with one node.
        angles: the one to three pose angles, in radians, that the features depend on.
        weights: how far each node counts, from 0 (hidden, or padding) to 1.
    """

    features: Float[Array, "*batch nodes features"]
    angles: Float[Array, "*batch angles"]
    weights: Float[Array, "*batch nodes"]
