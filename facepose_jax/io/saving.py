"""Saving and loading the library's objects, and those that users register."""

from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import jax
from jax.sharding import Mesh

from facepose_jax.gallery import Gallery, ShardedGallery
from facepose_jax.gallery.sharding import replicate, spread_rows
from facepose_jax.io import store
from facepose_jax.io.blocks import Stored
from facepose_jax.io.tags import register_core

T = TypeVar("T")
register_core()


def save(path: str | PathLike[str], value: Any) -> None:
    """Write an object to one file, all or nothing. Only its owner may read the file.

    Args:
        path: the file to write or replace.
        value: a roster, recognizer, gallery, graph or model. Parts of your own must be known to
            `register`.

    Raises:
        UnregisteredPartError: naming a part that is not. The file is left as it was.

    Examples:
        >>> fp.save("basis.facepose", fp.implicit.LinearBasis(2))
        >>> fp.load("basis.facepose", fp.implicit.LinearBasis)
        LinearBasis(angles=2)
    """
    store.write(Path(path), value)


def read_as(path: str | PathLike[str], expected: type[T], place: store.Place) -> T:
    """`load`, with each array as `place` gives it."""
    value = store.read(Path(path), place)
    if not isinstance(value, expected):
        raise ValueError(f"{path} holds a {type(value).__name__}, not a {expected.__name__}")
    return value


def load(path: str | PathLike[str], expected: type[T]) -> T:
    """Read a file that `save` wrote, in this release or an earlier one. No code in it is run.

    Args:
        path: the file.
        expected: the class that it must hold, such as `Roster` or `Gallery`.

    Returns:
        The object, with its arrays on the default device. Those of a part that is not `traceable`
        are NumPy's.

    Raises:
        UnregisteredPartError: naming a part that this program has not registered.
        ValueError: if the file is damaged, foreign or newer, or holds another class.
    """
    return read_as(path, expected, lambda stored: jax.device_put(stored.whole()))


def load_sharded(path: str | PathLike[str], mesh: Mesh) -> ShardedGallery:
    """Read a saved `Gallery` onto several devices. Each process reads only its own people.

    Args:
        path: the file.
        mesh: the devices, as for `gallery.shard`.

    Returns:
        The gallery, spread over the mesh.
    """
    lengths = []

    def place(stored: Stored) -> Any:
        if not stored.name.startswith(("root.models", "root.valid")):
            return replicate(mesh, stored.whole())
        lengths.append(stored.shape[0])
        return spread_rows(mesh, stored.shape, stored.rows)

    return ShardedGallery(read_as(path, Gallery, place), mesh, lengths[0])
