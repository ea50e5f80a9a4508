import json

from typer.testing import CliRunner

from facepose_jax.cli import app


def facepose(*arguments):
    return CliRunner().invoke(app, [str(a) for a in arguments], catch_exceptions=False)


def lines(*arguments):
    return [json.loads(line) for line in facepose(*arguments, "--json").stdout.splitlines()]


def views(gallery):
    return {line["name"]: line["views"] for line in lines("list", gallery)}
