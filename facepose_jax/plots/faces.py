"""Plots of located faces, Gabor kernels, pose coverage, mugshots and HMM alignments."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import jax
import numpy as np
from jaxtyping import ArrayLike, Float

from facepose_jax.gabor import GaborBank, transform
from facepose_jax.graph import Location
from facepose_jax.hmm import Alignment
from facepose_jax.implicit.coverage import closeness
from facepose_jax.io.images import Photo, open_photo
from facepose_jax.plots.axes import chart, picture
from facepose_jax.plots.drawing import draw_location

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Gray = Float[ArrayLike, "height width"]
_MIN_PIXELS = 600


def plot_location(photo: Photo, location: Location, *, axes: Axes | None = None) -> Axes:
    """Show a photo with a face's box, landmark graph and pose axes, and its angles as the title.

    Args:
        photo: a path, encoded bytes, a Pillow image or an array.
        location: one face, in the photo's pixels.
        axes: where to draw. By default, a new pyplot figure.

    Returns:
        The axes drawn on, whose coordinates are the photo's pixels.
    """
    photo = open_photo(photo, mode="RGB")
    zoom = max(1, _MIN_PIXELS // max(photo.size))
    axes = picture(axes, np.asarray(draw_location(photo, location, zoom=zoom)))
    axes.images[-1].set_extent((-0.5, photo.width - 0.5, photo.height - 0.5, -0.5))
    axes.set_title("yaw {:.0f}°, pitch {:.0f}°, roll {:.0f}°".format(*np.degrees(location.pose)))
    return axes


def _tiled(tiles: Float[np.ndarray, "rows columns height width"]) -> np.ndarray:
    spaced = np.pad(tiles, [(0, 0), (0, 0), (1, 1), (1, 1)], constant_values=1)
    return np.hstack(list(np.hstack(list(spaced))))


def plot_bank(bank: GaborBank, *, axes: Axes | None = None) -> Axes:
    """Show the real parts of a bank's Gabor kernels, each scaled to full contrast.

    Args:
        bank: the filters. Each scale is a row, and each orientation a column.
        axes: where to draw. By default, a new pyplot figure.

    Returns:
        The axes drawn on.
    """
    bank = bank.resized()
    reach = int(np.ceil(2.5 * max(bank.widths)))
    impulse = np.pad(np.ones((1, 1), np.float32), reach)
    kernels = np.asarray(jax.jit(transform)(bank, impulse)).real
    kernels = 0.5 + kernels / (2 * np.abs(kernels).max(axis=(1, 2), keepdims=True))
    return picture(axes, _tiled(kernels.reshape(-1, bank.directions, *impulse.shape)))


def plot_coverage(angles: Float[ArrayLike, "views 2"], *, axes: Axes | None = None) -> Axes:
    """Plot a person's enrolled poses, over a map of how well they cover every other pose.

    Coverage is exp(-d / 25°), where d is the distance to the nearest view or its mirror image.

    Args:
        angles: each enrolled view's (azimuth, elevation), in radians.
        axes: where to draw. By default, a new pyplot figure.

    Returns:
        The axes drawn on, in degrees.
    """
    angles, axes = np.asarray(angles), chart(axes, "Azimuth, degrees", "Elevation, degrees")
    grid = np.meshgrid(np.linspace(-100, 100, 101), np.linspace(-50, 50, 51))
    near = closeness(angles, np.radians(np.stack(grid, axis=-1))[:, :, None]).max(axis=-1)
    shading = axes.contourf(*grid, near, np.linspace(0, 1, 11), cmap="Blues")
    axes.figure.colorbar(shading, ax=axes, label="Coverage")
    axes.plot(*np.degrees(angles).T, "o", color="C1", markersize=4)
    return axes


def plot_mugshots(
    rows: Mapping[str, Float[ArrayLike, "people height width"]], *, axes: Axes | None = None
) -> Axes:
    """Show a grid of images, with a labelled row for each kind and a column for each person.

    Args:
        rows: stacks of gray images in [0, 1], all of one shape, by labels such as "frontal".
        axes: where to draw. By default, a new pyplot figure.

    Returns:
        The axes drawn on.
    """
    tiles = np.stack([np.asarray(row) for row in rows.values()])
    axes = picture(axes, _tiled(tiles), min(12, 1.5 + 1.2 * tiles.shape[1]))
    axes.set_yticks((np.arange(len(rows)) + 0.5) * (tiles.shape[2] + 2), list(rows))
    return axes


def plot_alignment(image: Gray, alignment: Alignment, *, axes: Axes | None = None) -> Axes:
    """Show an HMM's Viterbi segmentation: the borders between its states, over the image.

    The frames are spread evenly over the image, so with wide windows the borders are a little off.

    Args:
        image: gray in [0, 1]; the image whose strips or blocks were aligned.
        alignment: the result of `hmm.viterbi`, 1D or pseudo-2D.
        axes: where to draw. By default, a new pyplot figure.

    Returns:
        The axes drawn on.
    """
    axes, states = picture(axes, image), np.asarray(alignment.states)
    states = states.reshape(len(states), -1).T
    height, width = np.shape(image)[:2]
    x, y = (
        np.linspace(0, n, count + 1) - 0.5
        for n, count in zip((width, height), states.shape[::-1], strict=True)
    )
    rows, columns = np.nonzero(np.diff(states, axis=0))
    axes.hlines(y[rows + 1], x[columns], x[columns + 1], color="C9", linewidth=0.8)
    # The top block is always in inner state 0, so a change there is a change of outer state.
    axes.vlines(x[1 + np.flatnonzero(np.diff(states[0]))], y[0], y[-1], color="C1", linewidth=1)
    return axes
