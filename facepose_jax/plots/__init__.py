"""Pictures of results. Each `plot_` function draws on `axes`, or on a new pyplot figure."""

from facepose_jax.plots.curves import plot_cmc, plot_det, plot_error_by_yaw
from facepose_jax.plots.drawing import draw_location
from facepose_jax.plots.faces import (
    plot_alignment,
    plot_bank,
    plot_coverage,
    plot_location,
    plot_mugshots,
)

__all__ = [
    "draw_location",
    "plot_alignment",
    "plot_bank",
    "plot_cmc",
    "plot_coverage",
    "plot_det",
    "plot_error_by_yaw",
    "plot_location",
    "plot_mugshots",
]
