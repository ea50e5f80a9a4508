"""Users' own parts and saved recognizers on the command line."""

import importlib
import sys
from pathlib import Path

import typer

from facepose_jax.io.saving import load
from facepose_jax.recognition.defaults import default_recognizer
from facepose_jax.recognition.pretrained import onnx_recognizer, sface_recognizer
from facepose_jax.recognition.recognizer import DEFAULT_MODEL, Recognizer
from facepose_jax.recognition.roster import Roster


def import_parts(path: Path) -> None:
    """Import a Python file as the module of its name, with its neighbours importable."""
    if path.suffix != ".py" or "." in path.stem:
        raise ValueError(f"{path} cannot be imported; name it like my_parts.py")
    sys.path.insert(0, str(path.resolve().parent))
    if Path(importlib.import_module(path.stem).__file__ or "").resolve() != path.resolve():
        raise ValueError(f"{path} has the name of another module; rename it")


def named_recognizer(
    name: str | None,
    model: str | None = None,
    *,
    input_range: tuple[float, float] | None = None,
    bgr: bool = False,
) -> Recognizer | None:
    """What `--recognizer` names, if it is given."""
    if name is not None and name.lower().endswith(".onnx"):
        return onnx_recognizer(name, input_range=input_range, bgr=bgr)
    if input_range or bgr:
        raise typer.BadParameter("--input-range and --bgr go with --recognizer FILE.onnx")
    if name is None:
        return None
    if name == "sface":
        return sface_recognizer()
    if name == "gabor":
        return default_recognizer("profile" if model == "profile" else DEFAULT_MODEL)
    if not Path(name).exists():
        raise ValueError(f"--recognizer takes gabor, sface or a file, and there is no file {name}")
    saved = load(name, object)
    if isinstance(saved := saved.recognizer if isinstance(saved, Roster) else saved, Recognizer):
        return saved
    raise ValueError(f"{name} holds a {type(saved).__name__}, not a Recognizer")
