"""Users' own parts and saved recognizers on the command line."""

import importlib
import sys
from pathlib import Path

from facepose_jax.io.saving import load
from facepose_jax.recognition.defaults import default_recognizer
from facepose_jax.recognition.recognizer import DEFAULT_MODEL, Recognizer
from facepose_jax.recognition.roster import Roster


def import_parts(path: Path) -> None:
    """Import a Python file as the module of its name, with its neighbours importable."""
    if path.suffix != ".py" or "." in path.stem:
        raise ValueError(f"{path} cannot be imported; name it like my_parts.py")
    sys.path.insert(0, str(path.resolve().parent))
    if Path(importlib.import_module(path.stem).__file__ or "").resolve() != path.resolve():
        raise ValueError(f"{path} has the name of another module; rename it")


def named_recognizer(name: str | None, model: str | None = None) -> Recognizer | None:
    """What `--recognizer` names, if it is given."""
    if name is None:
        return None
    if name == "gabor":
        return default_recognizer("profile" if model == "profile" else DEFAULT_MODEL)
    saved = load(name, object)
    if isinstance(saved := saved.recognizer if isinstance(saved, Roster) else saved, Recognizer):
        return saved
    raise ValueError(f"{name} holds a {type(saved).__name__}, not a Recognizer")
