"""Who gets a name with SFace's shipped thresholds, in galleries of 1 to 600 people."""

from pathlib import Path

import numpy as np

import facepose_jax as fp
from experiments.everyday import lfw
from experiments.findings import Findings, panels, table
from experiments.pretrained import recognizer_of
from experiments.safety import sets
from experiments.safety.strangers import figures


def run(split: str, network: Path | None = None) -> Findings:
    if network is not None:
        raise ValueError("only SFace has shipped thresholds")
    recognizer = recognizer_of(network)

    def examined(photos: list) -> list[tuple[str, fp.Result]]:
        names, sources = zip(*photos, strict=True)
        return list(zip(names, fp.examine(sources, recognizer=recognizer), strict=True))

    def roster_of(photos: list) -> fp.Roster:
        return fp.enroll(sets.by_name(examined(photos)), recognizer=recognizer, trust=True).roster

    protocols = {
        "P1": (sets.pointing(split, 1), sets.pointing(split, 2)),
        "London, five views": (sets.london(split, range(5)), sets.london(split, range(5, 10))),
        "London, profile to profile": (sets.london(split, [0, 4]), sets.london(split, [5, 9])),
        "P4 profile": (sets.london(split, [2]), sets.london(split, [5, 9])),
    } | ({"ORL": (sets.orl(range(1, 6)), sets.orl(range(6, 11)))} if split == "test" else {})
    rows = [[name, figures(roster_of(a), examined(b))] for name, (a, b) in protocols.items()]

    # LFW's open set the other way round: its strangers are the gallery.
    enrolled, probes, others = lfw.open_set()
    roster = roster_of([(path.parent.name, lfw.central(path)) for path in others])
    photos = [lfw.central(path) for name in enrolled for path in enrolled[name] + probes[name]]
    strangers, sizes = list(fp.examine(photos, recognizer=recognizer)), [1, 10, 100, len(others)]
    shares = [
        np.mean([r.match is not None for r in fp.identify(part, strangers, top=1)])
        for part in (fp.remove_people(roster, roster.names[size:]) for size in sizes)
    ]
    figure, (axes,) = panels(["LFW"], "People enrolled", "Strangers named")
    axes.plot(list(map(str, sizes)), shares)
    heads, named = ["People enrolled", *map(str, sizes)], (f"{share:.2%}" for share in shares)
    tables = [
        table("Strangers named, and right names", ["Protocol", "Enrolled"], rows),
        table(f"LFW, {len(photos)} strangers' photos", heads, [["Named", *named]]),
    ]
    return Findings(tables, figure)
