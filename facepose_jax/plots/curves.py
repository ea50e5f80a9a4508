"""Plots of error rates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from jaxtyping import ArrayLike

from facepose_jax.metrics import Curve, Rate
from facepose_jax.plots.axes import chart

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_POINTS = 600


def _percent(share: float, _: float) -> str:
    return f"{100 * share:g}%"


def _legend(axes: Axes) -> Axes:
    if len(axes.get_legend_handles_labels()[0]) > 1:
        axes.legend(frameon=False, fontsize="small")
    return axes


def plot_cmc(curves: Mapping[str, ArrayLike], *, axes: Axes | None = None) -> Axes:
    """Plot cumulative match characteristic (CMC) curves, up to rank 20.

    Args:
        curves: results of `metrics.cmc`, by their labels in the legend.
        axes: where to draw. By default, a new pyplot figure.

    Returns:
        The axes drawn on.

    Examples:
        >>> axes = fp.plots.plot_cmc({"mine": fp.metrics.cmc([[0.9, 0.1], [0.6, 0.5]], [0, 1])})
        >>> axes.lines[0].get_xydata().tolist()
        [[1.0, 0.5], [2.0, 1.0]]
        >>> axes.figure.savefig("cmc.png")
    """
    axes = chart(axes, "Rank", "Right person within that rank")
    for label, curve in curves.items():
        shares = np.asarray(curve)[:20]
        axes.plot(1 + np.arange(len(shares)), shares, marker=".", label=label, clip_on=False)
    axes.locator_params("x", integer=True, min_n_ticks=1)
    axes.yaxis.set_major_formatter(_percent)
    axes.set_ylim(min(axes.get_ylim()[0], 0.95), 1)
    return _legend(axes)


def plot_det(curves: Mapping[str, Curve], *, axes: Axes | None = None) -> Axes:
    """Plot detection error tradeoff (DET) curves: FRR against FAR.

    Both axes are logarithmic, and linear near zero so that a rate of zero shows.

    Args:
        curves: results of `metrics.error_curve`, by their labels in the legend.
        axes: where to draw. By default, a new pyplot figure.

    Returns:
        The axes drawn on.
    """
    axes = chart(axes, "False accepts", "False rejects")
    for label, curve in curves.items():
        # The corners of the staircase, thinned so that a large test keeps a small plot.
        corners = np.flatnonzero(np.diff(curve.frr, prepend=2))
        steps = np.geomspace(1, len(corners), _MAX_POINTS).round().astype(int)
        kept = np.unique([*corners[steps - 1], *corners[-steps], len(curve.far) - 1])
        axes.plot(
            curve.far[kept], curve.frr[kept], drawstyle="steps-post", label=label, clip_on=False
        )
    for name, rates in (
        ("x", [c.far for c in curves.values()]),
        ("y", [c.frr for c in curves.values()]),
    ):
        least = min(np.min(rate, where=rate > 0, initial=0.01) for rate in rates)
        getattr(axes, f"set_{name}scale")("symlog", linthresh=10 ** np.floor(np.log10(least)))
        getattr(axes, f"{name}axis").set_major_formatter(_percent)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.tick_params("x", labelrotation=30)
    return _legend(axes)


def plot_error_by_yaw(rates: Sequence[Rate], edges: ArrayLike, *, axes: Axes | None = None) -> Axes:
    """Plot the rank-1 error by yaw, as bars with confidence intervals and counts.

    Args:
        rates: the result of `metrics.error_by_bin`.
        edges: the bins' edges in degrees, one more than there are rates.
        axes: where to draw. By default, a new pyplot figure.

    Returns:
        The axes drawn on.
    """
    axes, edges = chart(axes, "Yaw, degrees", "Rank-1 error"), np.asarray(edges)
    for rate, low, high in zip(rates, edges[:-1], edges[1:], strict=True):
        if rate.trials:
            middle, (bottom, top) = (low + high) / 2, rate.interval or (rate.value, rate.value)
            axes.bar(middle, rate.value, 0.9 * (high - low), color="C0")
            axes.vlines(middle, bottom, top, color="0.2")
            count = f"{rate.errors}/{rate.trials}"
            axes.annotate(
                count,
                (middle, top),
                (0, 3),
                textcoords="offset points",
                ha="center",
                fontsize="small",
            )
    axes.set(xticks=edges, xlim=edges[[0, -1]], ylim=(0, max(0.05, 1.08 * axes.get_ylim()[1])))
    axes.yaxis.set_major_formatter(_percent)
    return axes
