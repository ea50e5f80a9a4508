"""What an experiment gives, tables and a plot, and the command that runs one."""

import argparse
from collections.abc import Iterable, Sequence
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from facepose_jax.metrics import Rate
from facepose_jax.plots.axes import chart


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
    axes = [chart(part.add_subplot(), x_label, y_label) for part in parts[: len(titles)]]
    for one, title in zip(axes, titles, strict=True):
        one.set_title(title, fontsize="medium")
    return figure, axes


def main(package: str, experiments: Sequence[str], folders: Sequence[str] = ()) -> None:
    """Run the chosen modules of `package`. `folders` are options that name further inputs."""
    parser = argparse.ArgumentParser(prog=f"python -m {package}")
    parser.add_argument("experiments", nargs="+", choices=experiments)
    parser.add_argument(
        "--split", choices=["test", "train"], default="test", help="train is for tuning"
    )
    parser.add_argument(
        "--out", type=Path, default=Path("findings"), help="for NAME.md and NAME.png"
    )
    for name in folders:
        parser.add_argument(f"--{name}", type=Path, help="your copy of this data set or file")
    options = parser.parse_args()

    options.out.mkdir(parents=True, exist_ok=True)
    for name in options.experiments:
        given = [getattr(options, folder) for folder in folders]
        findings = import_module(f"{package}.{name}").run(options.split, *given)
        print(text := "\n\n".join(findings.tables) + "\n", flush=True)
        (options.out / f"{name}.md").write_text(text, encoding="utf-8")
        findings.figure.savefig(options.out / f"{name}.png", dpi=110)
