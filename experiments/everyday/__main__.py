import argparse
from importlib import import_module

from experiments.benchmark import print_rows

parser = argparse.ArgumentParser(prog="python -m experiments.everyday")
parser.add_argument("parts", nargs="+", choices=["finding", "turned", "lfw", "covers", "enrolment"])
parser.add_argument(
    "--split", choices=["test", "train"], default="test", help="train is for tuning"
)
options = parser.parse_args()
for part in options.parts:
    print_rows(import_module(f"experiments.everyday.{part}").rows(options.split))
