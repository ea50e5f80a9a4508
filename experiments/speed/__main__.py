import argparse
from importlib import import_module

from experiments.benchmark import print_rows

PARTS = [
    "photos",
    "tracking",
    "gabor",
    "fitting",
    "search",
    "hmms",
    "million",
    "functions",
    "network",
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m experiments.speed")
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    options = parser.parse_args()
    for part in options.parts:
        print_rows(import_module(f"experiments.speed.{part}").rows(options.peers))
