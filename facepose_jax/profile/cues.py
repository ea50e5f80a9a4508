"""Features that frontal and profile views share, in small groups that each get their own CCA."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from facepose_jax.core.face import Face
from facepose_jax.core.maths import EXACT
from facepose_jax.features import Describer, measure_mirror
from facepose_jax.features.describer import individual
from facepose_jax.graph import FaceShape, Location
from facepose_jax.profile.crops import PIXELS, Mugshot, facing, mugshot, mugshot_frame, to_pixels

# The nodes that a head looking to the image's right shows.
_REGIONS = (
    ("forehead", "right_forehead", "right_temple", "right_brow"),
    ("right_brow_outer", "right_brow", "right_brow_inner", "nose_root"),
    ("right_eye_outer", "right_eye", "nose_root", "right_cheekbone"),
    ("nose_bridge", "nose_tip", "nose_base", "right_nose_wing"),
    ("upper_lip", "lower_lip", "mouth_right", "chin_crease"),
    ("chin_crease", "chin", "right_chin", "right_jaw"),
    ("right_cheek_inner", "right_cheekbone", "right_cheek", "right_cheek_outer"),
    ("right_ear", "right_ear_top", "right_ear_lobe", "right_temple"),
)
_BANDS, _DIRECTIONS = 8, 8


class Cues(NamedTuple):
    """The features of one side of a head that `SharedSpace` projects. Each is (groups, values).

    Attributes:
        nodes: each node's Gabor jet, less the population's mean at that pose.
        regions: the same jets, concatenated over four neighbouring nodes.
        points: the nodes' (x, y) in the mugshot. Their heights are the same in both views.
        shades: log intensities in horizontal bands of the mugshot, which show the hair,
            brows and beard.
        edges: histograms of oriented gradients (HOG) in the same bands.
    """

    nodes: Float[Array, "*batch 27 measures"]
    regions: Float[Array, "*batch 8 values"]
    points: Float[Array, "*batch 1 54"]
    shades: Float[Array, "*batch 8 128"]
    edges: Float[Array, "*batch 8 256"]


def _pool(image: Float[Array, "64 64 ..."], side: int) -> Array:
    cells = PIXELS // side
    return image.reshape(cells, side, cells, side, *image.shape[2:]).mean(axis=(1, 3))


def _gradient_histograms(pixels: Mugshot) -> Float[Array, "16 16 directions"]:
    orientations = 2 * np.pi * np.arange(_DIRECTIONS) / _DIRECTIONS
    along = jnp.asarray([np.sin(orientations), np.cos(orientations)], pixels.dtype)
    gradients = jnp.stack(jnp.gradient(jnp.log(pixels + 0.1)), axis=-1)
    cells = _pool(jax.nn.relu(jnp.matmul(gradients, along, precision=EXACT)), 4)
    return jnp.sqrt(cells / (cells.sum(axis=-1, keepdims=True) + 0.4) + 1e-4)


def cues(
    shape: FaceShape,
    describer: Describer,
    image: Float[Array, "height width"],
    location: Location,
    measured: Face,
) -> Cues:
    """Extract the features for frontal-to-profile matching, for both sides of a face.

    Args:
        shape: the graph's shape. It must have the default graph's node names.
        describer: gives the Gabor bank and the population's mean jets.
        image: gray floats in [0, 1].
        location: the face, in the image's pixels.
        measured: the result of `features.measure` for that face and bank.

    Returns:
        Cues with a leading axis of 2: the person's right side, then their left side, mirrored.

    Raises:
        ValueError: if the graph lacks a node that the cues use.
    """
    if missing := {name for region in _REGIONS for name in region} - set(shape.names):
        raise ValueError(f"the graph has no node named {', '.join(sorted(missing))}")
    regions = np.array([[shape.names.index(name) for name in region] for region in _REGIONS])
    nodes = np.unique(regions)

    def side(face: Face, pixels: Mugshot, points: Array, flip: Array) -> Cues:
        jets = individual(describer.population, face) * jnp.minimum(2 * face.weights, 1)[:, None]
        pixels = jnp.where(flip, pixels[:, ::-1], pixels)
        points = jnp.where(flip, points.at[:, 0].set(PIXELS - 1 - points[:, 0]), points)
        return Cues(
            jets[nodes],
            jets[regions].reshape(len(regions), -1),
            points[nodes].reshape(1, -1),
            jnp.log(_pool(pixels, 2) + 0.1).reshape(_BANDS, -1),
            _gradient_histograms(pixels).reshape(_BANDS, -1),
        )

    mirror, looks_left = measure_mirror(shape, describer.bank), facing(location) < 0
    pixels = mugshot(shape, image, location)
    points = to_pixels(mugshot_frame(shape, location), location.landmarks)
    right = side(measured, pixels, points, looks_left)
    left = side(mirror(measured), pixels, points[mirror.partners], ~looks_left)
    return jax.tree.map(lambda *both: jnp.stack(both), right, left)
