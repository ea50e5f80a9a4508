"""CFP: profiles of celebrities against their frontal photos."""

from pathlib import Path

import numpy as np

import facepose_jax as fp
from experiments import data, protocols
from experiments.benchmark import GABOR, Row, System
from experiments.everyday.finding import cfp
from experiments.everyday.pairs import Pair, pair_row
from facepose_jax.core import take


def profile_protocol() -> tuple[list[Path], list[Path], np.ndarray]:
    """Everybody's first frontal photo, all profiles, and whose each is."""
    frontal, profiles = [path for path in cfp("frontal") if path.stem == "01"], cfp("profile")
    people = [path.parts[-3] for path in frontal]
    return frontal, profiles, np.array([people.index(path.parts[-3]) for path in profiles])


def _frontal_profile_pairs() -> list[Pair]:
    root, pairs = data.root() / "cfp", []
    frontal, profile = (
        dict(map(str.split, (root / "Protocol" / name).read_text().splitlines()))
        for name in ("image_list_F.txt", "image_list_P.txt")
    )
    for path in sorted(root.glob("Protocol/Split/FP/0[12]/*.txt")):
        for a, b in (line.split(",") for line in path.read_text().split()):
            pairs.append(Pair(root / frontal[a], root / profile[b], path.stem == "same"))
    return pairs


def _profile_row(system: System) -> Row:
    (frontal, profiles, truth), recognizer = profile_protocol(), system.recognizer
    views, probes = (protocols.faces_in(x, recognizer=recognizer) for x in (frontal, profiles))
    kind = recognizer.kind(recognizer.default_model)

    def error(scores: np.ndarray) -> str:
        return f"{fp.metrics.rank_error(scores, truth).value:.2%}"

    return Row(
        "CFP profiles: rank-1 error, misses included",
        system.target(sface="<= 8.9%"),
        error(protocols.match(kind, take(views, np.s_[:, None]), probes)),
        system.opencv(lambda peer: error(peer.scores([[path] for path in frontal], profiles))),
    )


def rows(_: str, system: System = GABOR) -> list[Row]:
    target = system.target(sface="half of the peer's error")
    pairs = pair_row("CFP frontal-profile pairs", target, _frontal_profile_pairs(), system)
    return [_profile_row(system), pairs]
