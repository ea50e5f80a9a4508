"""From a located face to features that tell people apart."""

from collections.abc import Callable

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.face import Face
from facepose_jax.core.maths import EXACT, safe_divide, safe_sqrt, unit
from facepose_jax.features.upright import upright_angles, upright_crop, upright_landmarks
from facepose_jax.gabor import GaborBank, jets, magnitude
from facepose_jax.graph import Location
from facepose_jax.implicit import ImplicitModel

_PIXELS, _FACE_PIXELS = 112, 64


class Describer(eqx.Module):
    """Gabor jets at the nodes, less what everybody shares and what varies within a person.

    Attributes:
        bank: for a face 64 pixels wide.
        population: the mean of `measure` over people, as a function of pose.
        whitening: per node, a projection that favours differences between people.
        nuisances: whole-face patterns of light, camera and expression, which are taken out.
    """

    bank: GaborBank
    population: ImplicitModel
    whitening: Float[Array, "nodes measures features"]
    nuisances: Float[Array, "patterns nodes features"]

    def __call__(self, image: Float[Array, "height width"], location: Location) -> Face:
        """The features of the face at `location`."""
        return distil(self, measure(self.bank, image, location))


Extractor = Callable[[Float[Array, "height width"], Location], Face]


def measure(bank: GaborBank, image: Float[Array, "height width"], location: Location) -> Face:
    """Each node's jet in the upright face: rooted magnitudes of unit length, then with phases.

    The finest scale's phase is left out, since it turns over within the nodes' own error.
    """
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
    """Turn the result of `measure` into unit-length features for a gallery."""
    own = individual(describer.population, face)
    white = jnp.einsum("nm,nmf->nf", own, describer.whitening, precision=EXACT)
    patterns = describer.nuisances.reshape(len(describer.nuisances), -1)
    amounts = jnp.matmul(patterns, (face.weights[:, None] * white).ravel(), precision=EXACT)
    clean = white - jnp.matmul(amounts, patterns, precision=EXACT).reshape(white.shape)
    return Face(jnp.where(face.weights[:, None] > 0, unit(clean), 0), face.angles, face.weights)


def describe(extractor: Extractor, image: Float[Array, "height width"], location: Location) -> Face:
    """The features of the face at `location` in a gray image with values in [0, 1]."""
    return extractor(image, location)
