"""Runs any extractor on a located face in a photo."""

import threading

import jax
import numpy as np
from jaxtyping import Array
from PIL import Image

from facepose_jax.core.face import Face
from facepose_jax.detection.canvases import window
from facepose_jax.detection.fitting import Detection
from facepose_jax.features import Crop, Extractor, upright_angles
from facepose_jax.features.extractor import as_face
from facepose_jax.graph import Location
from facepose_jax.graph.canvas import Canvas
from facepose_jax.io.images import UnreadablePhotoError
from facepose_jax.runtime.compiled import kept_jit

# Networks of other libraries may keep state between calls, and use every core by themselves.
_one_at_a_time = threading.RLock()


@kept_jit
def _describe(extractor: Extractor, canvas: Canvas, location: Location) -> Face:
    return extractor(canvas.image, canvas.location_here(location))


@kept_jit
def _prepare(crop: Crop | None, canvas: Canvas, location: Location) -> tuple[tuple, Array]:
    whole = canvas.image, canvas.location_here(location)
    return whole if crop is None else crop(*whole), upright_angles(location)


def is_finite(face: Face) -> bool:
    """Whether a face on the host holds only finite numbers, leaving out nodes without weight."""
    parts = face.features[face.weights != 0], face.angles, face.weights
    return all(np.isfinite(part).all() for part in parts)


def describe_detection(extractor: Extractor, photo: Image.Image, detection: Detection) -> Face:
    """The features of one face in a photo, as NumPy arrays of float32.

    Raises:
        UnreadablePhotoError: if they are not finite.
    """
    location, canvas = detection
    if canvas is None or extractor.colour or extractor.crop is not None:
        canvas = window(photo, location.placement, extractor.crop, colour=extractor.colour)
    if extractor.traceable:
        try:
            face = _describe(extractor, canvas, location)
        except (jax.errors.TracerArrayConversionError, jax.errors.ConcretizationTypeError) as error:
            name = type(extractor).__name__
            raise TypeError(f"JAX cannot trace {name}; set `traceable = False` in it") from error
    else:
        arguments, angles = jax.tree.map(np.array, _prepare(extractor.crop, canvas, location))
        with _one_at_a_time:
            # A copy, since a runtime may write its next result over this one.
            face = jax.tree.map(np.array, as_face(extractor.extract(*arguments), angles))
    face = jax.tree.map(lambda x: np.asarray(x, np.float32), face)
    if not is_finite(face):
        raise UnreadablePhotoError("the extractor gave NaN or infinity for this face")
    return face
