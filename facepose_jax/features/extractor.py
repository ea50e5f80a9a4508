"""The interface of a feature extractor."""

import abc
from collections.abc import Callable
from typing import ClassVar

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from facepose_jax.core.face import Face
from facepose_jax.core.fingerprints import fingerprint_of
from facepose_jax.core.shapes import check_shape
from facepose_jax.core.trees import namespace
from facepose_jax.features.upright import Crop, Pixels, upright_angles
from facepose_jax.graph import Location


class Extractor(eqx.Module):
    """Turns a located face into features that tell people apart.

    Subclass it, set the attributes below in the class body, and write `extract`. Calling an
    extractor with an image and a location cuts its crop and extracts from that.

    Attributes:
        colour: whether it takes RGB images in place of gray ones.
        crop: the crop that `extract` gets. With None it gets the face's surroundings as they are
            in the photo, reduced so that the face is at most 112 pixels wide.
        traceable: whether JAX can trace `extract`. If not, as with ONNX Runtime or PyTorch, it
            runs outside `jit` on NumPy arrays, one face at a time.

    Examples:
        >>> class Pixels(fp.features.Extractor):
        ...     colour = True
        ...     crop = fp.features.Crop(pixels=8, span=1.0)
        ...
        ...     def extract(self, image, location):
        ...         return image.ravel() - image.mean()
        >>> (result,) = fp.examine(["who.jpg"], recognizer=fp.build_recognizer(extractor=Pixels()))
        >>> result.face.features.shape
        (1, 192)
    """

    colour: ClassVar[bool] = False
    crop: ClassVar[Crop | None] = None
    traceable: ClassVar[bool] = True

    @abc.abstractmethod
    def extract(self, image: Pixels, location: Location) -> Face | Float[ArrayLike, " features"]:
        """Compute one face's features.

        Args:
            image: the crop, with values in [0, 1] and any colour channels last.
            location: the face, in that image's pixels.

        Returns:
            One vector, such as a network's embedding, or a `Face` with a vector for each node.
        """

    @property
    def fingerprint(self) -> str:
        """Identifies the features, so that no gallery or threshold is used with others.

        By default it is a hash of the class's name, its fields, `colour` and `crop`. Override it if
        the features depend on anything else, such as the content of a file.
        """
        return fingerprint_of(self)

    def check(self, face: Face) -> None:
        """Raise a `ValueError` if a face that the caller gives plainly holds other features."""

    def prepare(self, image: Pixels, location: Location) -> tuple[Pixels, Location]:
        """The arguments of `extract`, from a whole image and a location in its pixels."""
        shape = (None, None, 3) if self.colour else (None, None)
        check_shape("an RGB image" if self.colour else "a gray float image", image, shape)
        return (image, location) if self.crop is None else self.crop(image, location)

    def __call__(self, image: Pixels, location: Location) -> Face:
        """The features of the face at `location` in a whole image."""
        image, location = self.prepare(image, location)
        return as_face(self.extract(image, location), upright_angles(location))


class Precomputed(Extractor):
    """Stands for features that you compute elsewhere, and enrol and identify as `Face`s.

    Attributes:
        name: says which features they are. It is the fingerprint.
    """

    name: str = eqx.field(static=True)
    traceable: ClassVar[bool] = False

    def extract(self, image: Pixels, location: Location) -> Face:
        """Refuse, since it cannot compute them."""
        raise ValueError(f"the features {self.name!r} are precomputed; give faces, not photos")


def as_face(extracted: Face | Float[ArrayLike, " features"], angles: Float[Array, "2"]) -> Face:
    """The result of `extract` as a face. An embedding becomes one node, of weight 1."""
    if isinstance(extracted, Face):
        check_shape("the extractor's features", extracted.features, (None, None))
        check_shape("the extractor's weights", extracted.weights, extracted.features.shape[:1])
        return extracted
    module = namespace(extracted)
    vector = module.asarray(extracted)
    check_shape("the extractor's embedding", vector, (None,))
    return Face(vector[None], angles, module.ones(1, jnp.result_type(angles)))


def describe(
    extractor: Callable[[Pixels, Location], Face], image: Pixels, location: Location
) -> Face:
    """Compute the features of a located face.

    Args:
        extractor: an `Extractor`, such as a recognizer's `describer`, or any function of the next
            two arguments.
        image: floats in [0, 1]: gray, or RGB for an extractor that wants `colour`.
        location: the face, in the image's pixels.

    Returns:
        A vector and a weight for each node, with the face's azimuth and elevation in radians.

    Examples:
        >>> recognizer, image = fp.default_recognizer(), fp.read_image("who.jpg")
        >>> (result,) = fp.examine([image])
        >>> jax.jit(fp.describe)(recognizer.describer, image, result.location).features.shape
        (47, 32)
    """
    return extractor(image, location)
