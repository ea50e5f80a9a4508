"""`python -m facepose_jax` is the `facepose` command."""

from facepose_jax.cli import main

main()
