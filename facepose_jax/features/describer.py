"""The built-in extractor: Gabor jets at the graph's nodes, projected by LDA."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from facepose_jax.core.face import Face
from facepose_jax.core.maths import EXACT, safe_divide, safe_sqrt, unit
from facepose_jax.core.sampling import check_gray
from facepose_jax.features.extractor import Extractor
from facepose_jax.features.upright import upright_angles, upright_crop, upright_landmarks
from facepose_jax.gabor import GaborBank, jets, magnitude
from facepose_jax.graph import Location
from facepose_jax.implicit import ImplicitModel

_PIXELS, _FACE_PIXELS = 112, 64


class Describer(Extractor):
    """Gabor jets at the nodes, less what everybody shares and what varies within a person.

    Attributes:
        bank: for a face 64 pixels wide.
        population: the mean of `measure` over people, as a function of pose.
        whitening: per node, the projection of linear discriminant analysis (LDA).
        nuisances: whole-face patterns of light, camera and expression, which are taken out, as in
            nuisance attribute projection (NAP).
    """

    bank: GaborBank
    population: ImplicitModel
    whitening: Float[Array, "nodes measures features"]
    nuisances: Float[Array, "patterns nodes features"]

    def extract(self, image: Float[Array, "height width"], location: Location) -> Face:
        """The features of the face at `location`. `measure` cuts the crop."""
        return distil(self, measure(self.bank, image, location))

    def check(self, face: Face) -> None:
        """Refuse a face that has another shape, or whose nodes are not of unit length."""
        lengths = np.linalg.norm(face.features, axis=-1)[face.weights > 0]
        if face.features.shape != self.whitening.shape[::2] or np.any(abs(lengths - 1) > 0.02):
            raise ValueError(
                "this face does not hold the recognizer's Gabor features; for features of your "
                'own, enrol with `build_recognizer(extractor=features.Precomputed("a name"))`'
            )


def measure(bank: GaborBank, image: Float[Array, "height width"], location: Location) -> Face:
    """Take the raw Gabor jet at each node, in the upright face.

    Args:
        bank: the filters, for a face 64 pixels wide.
        image: gray floats in [0, 1].
        location: the face, in the image's pixels.

    Returns:
        For each node, the square roots of the magnitudes scaled to unit length, then those times
        the cosines and the sines of the phases. The finest scale's phase is left out, since it
        wraps within the landmarks' own error.
    """
    check_gray(image)
    patch = upright_crop(image, location, pixels=_PIXELS, span=_PIXELS / _FACE_PIXELS)
    patch = jnp.log(jnp.maximum(patch, 0) + 0.1)
    points = _FACE_PIXELS * upright_landmarks(location) + (_PIXELS - 1) / 2
    responses = jets(bank, patch - patch.mean(), points)
    strength = magnitude(responses)
    rooted = unit(safe_sqrt(strength))
    phased = [
        0.5 * rooted * safe_divide(part, strength) for part in (responses.real, responses.imag)
    ]
    features = jnp.concatenate([rooted, *(part[:, bank.directions :] for part in phased)], axis=1)
    return Face(features, upright_angles(location), location.visibility)


def individual(population: ImplicitModel, face: Face) -> Float[Array, "nodes measures"]:
    """How a measured face differs from the population's at its pose."""
    return face.features - population(face.angles)


def distil(describer: Describer, face: Face) -> Face:
    """Turn raw jets into the features that a gallery compares.

    It subtracts the population's mean at the face's pose, projects each node by LDA, and takes out
    the nuisance patterns.

    Args:
        describer: holds those three.
        face: one result of `measure`.

    Returns:
        A vector of unit length for each node, or zeros where the node has no weight.
    """
    own = individual(describer.population, face)
    white = jnp.einsum("nm,nmf->nf", own, describer.whitening, precision=EXACT)
    patterns = describer.nuisances.reshape(len(describer.nuisances), -1)
    amounts = jnp.matmul(patterns, (face.weights[:, None] * white).ravel(), precision=EXACT)
    clean = white - jnp.matmul(amounts, patterns, precision=EXACT).reshape(white.shape)
    return Face(jnp.where(face.weights[:, None] > 0, unit(clean), 0), face.angles, face.weights)
