import argparse
from importlib import import_module

from experiments.benchmark import parse_options, print_rows

PARTS = ["finding", "turned", "lfw", "cfp", "covers", "enrolment"]

parser = argparse.ArgumentParser(prog="python -m experiments.everyday")
parser.add_argument("parts", nargs="+", choices=PARTS)
options, system = parse_options(parser)
for part in options.parts:
    print_rows(import_module(f"experiments.everyday.{part}").rows(options.split, system))
