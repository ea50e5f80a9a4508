"""The command line."""

import gc
import os
from pathlib import Path

from platformdirs import user_cache_path

from facepose_jax.cli.commands import app
from facepose_jax.runtime.compiled import keep_compiled

__all__ = ["app", "main"]


def main() -> None:
    """Run the `facepose` command, keeping what it compiles for the next run."""
    folder = os.environ.get("FACEPOSE_COMPILED", user_cache_path("facepose", appauthor=False))
    if folder:
        keep_compiled(Path(folder))
    # The collector would otherwise walk all of JAX's modules again and again, and on exit.
    gc.freeze()
    app(prog_name="facepose")
