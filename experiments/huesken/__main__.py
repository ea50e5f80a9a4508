import argparse
from importlib import import_module
from pathlib import Path

EXPERIMENTS = [
    "table1",
    "views",
    "landmarks",
    "graphs",
    "costs",
    "pose",
    "components",
    "conditions",
    "embedding",
]

parser = argparse.ArgumentParser(prog="python -m experiments.huesken")
parser.add_argument("experiments", nargs="+", choices=EXPERIMENTS)
parser.add_argument(
    "--split", choices=["test", "train"], default="test", help="train is for tuning"
)
parser.add_argument("--out", type=Path, default=Path("findings"), help="for NAME.md and NAME.png")
options = parser.parse_args()

options.out.mkdir(parents=True, exist_ok=True)
for name in options.experiments:
    findings = import_module(f"experiments.huesken.{name}").run(options.split)
    print(text := "\n\n".join(findings.tables) + "\n", flush=True)
    (options.out / f"{name}.md").write_text(text, encoding="utf-8")
    findings.figure.savefig(options.out / f"{name}.png", dpi=110)
