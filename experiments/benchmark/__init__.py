"""Runs the peers and us on every protocol of accuracy, and prints one table."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any, NamedTuple

import facepose_jax as fp


class Row(NamedTuple):
    what: str
    target: str
    ours: str
    peer: str = ""


def print_rows(rows: list[Row]) -> None:
    for row in [Row("What", "Target", "facepose_jax", "Peer"), Row(*["---"] * 4), *rows]:
        print("| " + " | ".join(row) + " |")
    print(flush=True)


class System(NamedTuple):
    """The recognizer under test, by its name on the command line, and whether peers run too."""

    name: str = "gabor"
    peers: bool = False

    @property
    def recognizer(self) -> fp.Recognizer:
        return fp.sface_recognizer() if self.name == "sface" else fp.default_recognizer()

    def target(self, gabor: str = "", sface: str = "") -> str:
        return sface if self.name == "sface" else gabor

    def opencv(self, figures: Callable[[Any], str]) -> str:
        """The figures of OpenCV's pipeline, which is the peer for the same network."""
        if not (self.peers and self.name == "sface"):
            return ""
        from experiments.peers.opencv_faces import shared_pipeline

        return f"OpenCV {figures(shared_pipeline())}"


GABOR = System()


def parse_options(parser: ArgumentParser) -> tuple[Namespace, System]:
    parser.add_argument(
        "--split", choices=["test", "train"], default="test", help="train is for tuning"
    )
    parser.add_argument("--recognizer", choices=["gabor", "sface"], default="gabor")
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    options = parser.parse_args()
    return options, System(options.recognizer, options.peers)
