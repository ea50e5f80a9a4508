import argparse
import tempfile
from pathlib import Path

from experiments.benchmark import parse_options, print_rows
from experiments.benchmark.locating import london_rows, p2_rows
from experiments.benchmark.london import p3_rows, p4_rows
from experiments.benchmark.pretrained import pretrained_rows
from experiments.benchmark.recognition import orl_rows, recognition_rows

options, system = parse_options(argparse.ArgumentParser(prog="python -m experiments.benchmark"))
split, recognizer = options.split, system.recognizer
# dlib and MediaPipe are the peers of the built-in recognizer.
peers = system.peers and system.name == "gabor"

if system.name == "sface":
    rows = pretrained_rows(split, system)
else:
    with tempfile.TemporaryDirectory() as folder:
        rows = recognition_rows(split, Path(folder) / "p1.facepose", peers)
        rows += orl_rows(Path(folder) / "orl") if split == "test" else []
        rows += p4_rows(split, Path(folder) / "p4", peers)
rows += p3_rows(split, peers, recognizer)
print_rows(rows + p2_rows(split, peers, recognizer) + london_rows(split, peers, recognizer))
