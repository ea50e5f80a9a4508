"""What an experiment gives: tables and a plot."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from facepose_jax.metrics import Rate
from facepose_jax.plots.curves import new_axes


class Findings(NamedTuple):
    tables: list[str]
    figure: Figure


def table(title: str, heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = (heads, ["---"] * len(heads), *rows)
    return "\n".join([f"### {title}", "", *(f"| {' | '.join(map(str, x))} |" for x in lines)])


def counted(rate: Rate) -> str:
    return f"{rate.errors} ({rate.value:.2%})"


def panels(titles: Sequence[str], x_label: str, y_label: str) -> tuple[Figure, list[Axes]]:
    """A figure with titled axes, three to a row at most."""
    columns = 2 if len(titles) == 4 else min(len(titles), 3)
    rows = -(-len(titles) // columns)
    figure = Figure((4.8 * columns, 3.6 * rows), layout="constrained")
    parts = figure.subfigures(rows, columns, squeeze=False).ravel()
    axes = [new_axes(x_label, y_label, figure=part) for part in parts[: len(titles)]]
    for one, title in zip(axes, titles, strict=True):
        one.set_title(title, fontsize="medium")
    return figure, axes
