"""The command line."""

from facepose_jax.cli.commands import app

__all__ = ["app"]
