"""Runs the peers and us on every protocol of accuracy, and prints one table."""

from typing import NamedTuple


class Row(NamedTuple):
    what: str
    target: str
    ours: str
    peer: str = ""


def print_rows(rows: list[Row]) -> None:
    for row in [Row("What", "Target", "facepose_jax", "Peer"), Row(*["---"] * 4), *rows]:
        print("| " + " | ".join(row) + " |")
    print(flush=True)
