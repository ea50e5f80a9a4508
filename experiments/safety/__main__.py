import argparse
from importlib import import_module

from experiments.benchmark import print_rows

parser = argparse.ArgumentParser(prog="python -m experiments.safety")
parser.add_argument(
    "parts",
    nargs="+",
    choices=["strangers", "crowds", "no_face", "intruders", "large_photos", "own_parts"],
)
parser.add_argument(
    "--split", choices=["test", "train"], default="test", help="train is for tuning"
)
options = parser.parse_args()
for part in options.parts:
    print_rows(import_module(f"experiments.safety.{part}").rows(options.split))
