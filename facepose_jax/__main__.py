"""`python -m facepose_jax` is the `facepose` command."""

from facepose_jax.cli import app

app(prog_name="facepose")
