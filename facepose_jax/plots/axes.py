"""Axes for plots. Matplotlib takes half a second to import, so it is imported on first use."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from jaxtyping import ArrayLike, Float

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def given_or_new(axes: Axes | None, size: tuple[float, float] = (4.6, 3.4)) -> Axes:
    """`axes`, or those of a new pyplot figure."""
    if axes is not None:
        return axes
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def chart(axes: Axes | None, x_label: str, y_label: str) -> Axes:
    """Labelled axes with a light grid."""
    axes = given_or_new(axes)
    axes.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    axes.grid(True, color="0.9")
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def picture(
    axes: Axes | None, image: Float[ArrayLike, "height width ..."], width: float = 5
) -> Axes:
    """Axes that show a gray or RGB image with values in [0, 1]."""
    image = np.asarray(image)
    axes = given_or_new(axes, (width, 0.4 + width * image.shape[0] / image.shape[1]))
    axes.imshow(image, cmap="gray", vmin=0, vmax=1)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(False)
    return axes
