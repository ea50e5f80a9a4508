"""Runs the peers and us on every protocol, and prints one table."""

from typing import NamedTuple


class Row(NamedTuple):
    what: str
    target: str
    ours: str
    peer: str = ""
