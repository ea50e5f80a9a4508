"""Fits the graph to one face of a photo, from a rough placement, a box or some landmarks."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike
from PIL import Image

from facepose_jax.core.placement import Placement
from facepose_jax.core.rotations import pose_to_view, view_to_pose
from facepose_jax.core.sampling import Frame, crop, pyramid
from facepose_jax.core.shapes import check_shape
from facepose_jax.core.trees import on_host, stack
from facepose_jax.detection.canvases import window
from facepose_jax.graph import FaceGraph, Location, from_landmarks, track
from facepose_jax.graph.canvas import Canvas
from facepose_jax.graph.locating import duplicates, refine_in_window
from facepose_jax.graph.matching import discount_covered, search_box
from facepose_jax.graph.shape import FOUND
from facepose_jax.io.images import UnreadablePhotoError
from facepose_jax.runtime.compiled import kept_jit

Landmarks = Mapping[str, ArrayLike] | ArrayLike
# Where a caller or a detector says that a face is: a box, landmarks or a whole location.
Hint = ArrayLike | Landmarks | Location
# An upside-down face that passes for an upright one stays under this confidence.
UPRIGHT = 0.9
# Turned photos are rare, so their faces need these log-odds more.
TURNED_DOUBT = 6.0
# A face that somebody points out is believed, unless the graph's confidence is under this.
_POINTED_OUT = 0.05
# The log-odds of a start that is made from landmarks.
_FROM_LANDMARKS = np.float32(28)
# A box's width in face widths, and its side in the patch that is searched.
_USUAL_BOX, _BOX_PIXELS, _PATCH_PIXELS = 1.2, 64, 160


class Detection(NamedTuple):
    """A located face.

    Attributes:
        location: in the photo's pixels.
        window: the gray surroundings in which it was fitted, to spare cutting them again.
            Leave it out for a location of your own.
    """

    location: Location
    window: Canvas | None = None


def turned_back(start: Placement, frame: Frame, middle: Array) -> Placement:
    """A placement in an image whose `middle` is `frame`'s origin, as one outside that frame."""
    pose = view_to_pose(pose_to_view(start.pose).at[2].add(frame.spin))
    return Placement(pose, frame.to_image(start.centre - middle), start.size * frame.step)


@kept_jit
def _search_box(
    graph: FaceGraph, canvas: Canvas, box: Array, spin: Array
) -> tuple[Placement, Array]:
    """The face in a box, if it is turned clockwise by about `spin`."""
    low, high = canvas.points_here(box.reshape(2, 2))
    frame = Frame((low + high) / 2, (high - low).mean() / _BOX_PIXELS, spin, jnp.ones_like(spin))
    patch = crop(pyramid(canvas.image), frame, pixels=_PATCH_PIXELS, span=_PATCH_PIXELS)
    middle, reach = jnp.full(2, (_PATCH_PIXELS - 1) / 2, spin.dtype), jnp.abs(frame.to_crop(high))
    start, odds = search_box(graph, patch, jnp.concatenate([middle - reach, middle + reach]))
    return canvas.placement_in_photo(turned_back(start, frame, middle)), odds


@kept_jit
def _track(graph: FaceGraph, canvas: Canvas, previous: Placement) -> Location:
    here = track(graph, canvas.image, canvas.placement_here(previous), extent=canvas.extent)
    return canvas.location_in_photo(here)


@kept_jit
def _discount_covered(graph: FaceGraph, canvas: Canvas, _: Placement, at: Location) -> Location:
    here = discount_covered(graph, pyramid(canvas.image), canvas.location_here(at))
    return replace(at, visibility=here.visibility)


_refine, _from_landmarks = kept_jit(refine_in_window), kept_jit(from_landmarks)


def _in_window(
    step: Callable[..., Location], graph: FaceGraph, photo: Image.Image, at: Placement, *rest: Any
) -> Detection:
    canvas = window(photo, at)
    return Detection(on_host(step(graph, canvas, at, *rest)), canvas)


def fit_from(graph: FaceGraph, photo: Image.Image, start: Placement, odds: ArrayLike) -> Detection:
    """Refine the graph in a gray photo from a rough placement, whose log-odds are `odds`."""
    return _in_window(_refine, graph, photo, start, odds)


def fit_tracked(graph: FaceGraph, photo: Image.Image, previous: Placement) -> Detection:
    """Follow the face that was at `previous` in the frame before."""
    return _in_window(_track, graph, photo, previous)


def best_confidence(faces: Iterable[Detection]) -> float:
    """That of the surest face, or 0 without any."""
    return max((float(face.location.confidence) for face in faces), default=0)


def with_covers_discounted(graph: FaceGraph, photo: Image.Image, location: Location) -> Detection:
    """A location that the graph did not fit, with hardly any weight on its covered nodes."""
    check_shape("a location's landmarks", location.landmarks, (len(graph.shape.names), 2))
    location = jax.tree.map(lambda x: np.asarray(x, np.float32), location)
    return _in_window(_discount_covered, graph, photo, location.placement, location)


def _fit_box(graph: FaceGraph, photo: Image.Image, box: np.ndarray) -> Detection:
    if not np.isfinite(box).all() or (box[2:] <= box[:2]).any():
        raise UnreadablePhotoError(
            f"a box is x0, y0, x1, y1 with x0 < x1 and y0 < y1, got {box.tolist()}"
        )
    middle, size = (box[:2] + box[2:]) / 2, (box[2:] - box[:2]).mean() / _USUAL_BOX
    canvas = window(photo, Placement(np.zeros(3), middle, size))  # type: ignore[arg-type]

    def fitted(turns: int) -> Detection:
        start, odds = on_host(_search_box(graph, canvas, box, np.float32(turns * np.pi / 2)))
        return fit_from(graph, photo, start, odds - np.float32(TURNED_DOUBT * (turns > 0)))

    face = fitted(0)
    if face.location.confidence < UPRIGHT:
        others = (other for other in map(fitted, (1, 2, 3)) if other.location.found)
        face = max([face, *others], key=lambda one: best_confidence([one]))
    if _POINTED_OUT <= face.location.confidence < FOUND:
        believed: Any = np.array(FOUND, np.float32)
        return face._replace(location=replace(face.location, confidence=believed))
    return face


def fit_landmarks(
    graph: FaceGraph, photo: Image.Image, points: np.ndarray, odds: ArrayLike = _FROM_LANDMARKS
) -> Detection:
    """Settle the graph on a face from those of its nodes that are not NaN, with these log-odds."""
    known = np.isfinite(points).all(axis=1)
    if known.sum() < 4:
        raise UnreadablePhotoError(f"a face needs at least four known landmarks, got {known.sum()}")
    laid = on_host(_from_landmarks(graph.shape, points, np.array(photo.size[::-1])))
    if known.all() or not laid.found:
        return Detection(laid)
    return fit_from(graph, photo, laid.placement, odds)


def fit_hint(graph: FaceGraph, photo: Image.Image, hint: Hint) -> Detection:
    """The face that a hint points out in a gray photo. Check its location's `found`.

    A location, and landmarks for every node, are taken as they are. From a box or from fewer
    landmarks, the graph settles on the face.
    """
    names = graph.shape.names
    if isinstance(hint, Location):
        return Detection(on_host(hint))
    if isinstance(hint, Mapping):
        if unknown := sorted(set(hint) - set(names)):
            raise ValueError(f"the graph has no node named {', '.join(unknown)}")
        hint = np.array([hint.get(name, (np.nan, np.nan)) for name in names])
    values = np.asarray(hint, np.float32)
    if values.shape not in ((4,), (len(names), 2)):
        raise ValueError(
            "expected a box (x0, y0, x1, y1), landmarks by name, or an array of them of shape "
            f"{len(names), 2}; got shape {values.shape}"
        )
    if values.ndim == 1:
        return _fit_box(graph, photo, values)
    return fit_landmarks(graph, photo, values)


def distinct_faces(candidates: Iterable[Detection]) -> list[Detection]:
    """Those that are faces, and not the same face as an earlier one."""
    found = [candidate for candidate in candidates if candidate.location.found]
    if len(found) < 2:
        return found
    again = duplicates(stack(face.location for face in found))
    return [face for face, twice in zip(found, again, strict=True) if not twice]
