import ast
import subprocess
import sys
from pathlib import Path

import facepose_jax

LAYERS = [
    "core",
    "gabor",
    "implicit",
    "networks",
    "graph",
    "features",
    "hmm",
    "profile",
    "gallery",
    "metrics",
    "synthetic",
    "io",
    "runtime",
    "detection",
    "decisions",
    "recognition",
    "enrolment",
    "plots",
    "evaluation",
    "cli",
]


def test_each_folder_imports_only_from_those_before_it():
    for path in Path(facepose_jax.__file__).parent.glob("*/**/*.py"):
        layer = path.relative_to(Path(facepose_jax.__file__).parent).parts[0]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("facepose_jax"):
                for target in node.module.split(".")[1:2] or [alias.name for alias in node.names]:
                    assert LAYERS.index(target) <= LAYERS.index(layer), f"{path} imports {target}"


def test_importing_changes_no_setting_and_starts_no_backend():
    script = """
import jax
before = dict(jax.config.values)
import facepose_jax.cli
assert before.items() <= jax.config.values.items()
jax.config.update("jax_num_cpu_devices", 3)
assert len(jax.devices("cpu")) == 3
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
