import argparse
import tempfile
from pathlib import Path

from experiments.benchmark import print_rows
from experiments.benchmark.locating import london_rows, p2_rows
from experiments.benchmark.london import p3_rows, p4_rows
from experiments.benchmark.recognition import orl_rows, recognition_rows

parser = argparse.ArgumentParser(prog="python -m experiments.benchmark")
parser.add_argument(
    "--split", choices=["test", "train"], default="test", help="train is for tuning"
)
parser.add_argument("--no-peers", dest="peers", action="store_false")
options = parser.parse_args()

with tempfile.TemporaryDirectory() as folder:
    gallery = Path(folder) / "p1.facepose"
    rows = recognition_rows(options.split, gallery, options.peers)
    rows += orl_rows(Path(folder) / "orl") if options.split == "test" else []
    rows += p4_rows(options.split, Path(folder) / "p4", options.peers)
    rows += p3_rows(options.split, options.peers)
    rows += p2_rows(options.split, options.peers) + london_rows(options.split, options.peers)
print_rows(rows)
