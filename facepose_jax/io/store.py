"""Saves pytrees as one safetensors file whose metadata describes the tree. Loading runs no code."""

import dataclasses
import json
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from facepose_jax.io import registry, version_1
from facepose_jax.io.atomic import replacing
from facepose_jax.io.blocks import DamageError, Stored, array_node, stored_array

FORMAT, VERSION = "facepose_jax", 2
MOST_TREE_BYTES = 64_000_000
Place = Callable[[Stored], Any]
_CONSTRUCTORS = {"1": version_1.construct, "2": registry.construct}


class _ForeignError(Exception):
    """The file is another program's, or a later version's."""


def _check_length(tree: str) -> None:
    if len(tree) > MOST_TREE_BYTES:
        raise ValueError(f"the names and structure are over the limit of {MOST_TREE_BYTES:,} bytes")


def _encode(value: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    def children(items: Any) -> dict[Any, Any]:
        return {key: _encode(item, f"{name}.{key}", arrays) for key, item in items}

    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, jax.Array | np.ndarray | np.generic):
        # Dictionary keys with dots in them could give two arrays one name.
        name += f"#{len(arrays)}" if name in arrays else ""
        arrays[name] = np.asarray(value, order="C")
        return array_node(name, arrays[name])
    if isinstance(value, bytes):
        return {"bytes": _encode(np.frombuffer(value, np.uint8), name, arrays)}
    if type(value) in (tuple, list):
        items = list(children(enumerate(value)).values())
        return items if type(value) is tuple else {"list": items}
    if isinstance(value, Path) or (
        type(value) is dict and not all(isinstance(x, str) for x in value)
    ):
        raise TypeError(f"cannot save {name}; paths and a dictionary's keys must be strings")
    if type(value) is dict:
        return {"items": children(value.items())}
    if callable(value) and hasattr(value, "__name__") and not dataclasses.is_dataclass(value):
        return {"function": registry.tag_of(value)}
    tag = registry.tag_of(type(value))
    fields = ((field, getattr(value, field)) for field in registry.field_names(type(value)))
    return {"type": tag, "fields": children(fields)}


def _decode(tree: Any, file: Any, construct: Callable[[str, dict], Any], place: Place) -> Any:
    unread = set(file.keys())

    def decode(node: Any, place: Place) -> Any:
        if isinstance(node, list):
            return tuple(decode(item, place) for item in node)
        if not isinstance(node, dict):
            return node
        if "array" in node:
            return place(stored_array(node, file, unread))
        if "bytes" in node:
            return decode(node["bytes"], Stored.whole).tobytes()
        if "list" in node:
            return list(decode(node["list"], place))
        if "function" in node:
            return registry.registered(node["function"])
        if "items" in node:
            return {key: decode(child, place) for key, child in node["items"].items()}
        if not getattr(registry.registered(node["type"]), "traceable", True):
            place = Stored.whole
        return construct(node["type"], decode({"items": node["fields"]}, place))

    return decode(tree, place)


def write(path: Path, value: Any) -> None:
    """Replace `path` in one step, so a failure leaves the old file. Only the owner may read it."""
    arrays: dict[str, np.ndarray] = {}
    tree = json.dumps(_encode(value, "root", arrays))
    _check_length(tree)
    checksum = str(zlib.crc32(tree.encode()))
    metadata = {"format": FORMAT, "version": str(VERSION), "tree": tree, "crc32": checksum}
    with replacing(path) as draft:
        try:
            save_file(arrays, draft, metadata)
        except SafetensorError as error:
            raise OSError(f"could not write {path}: {error}") from error


def read(path: Path, place: Place) -> Any:
    """What `write` saved, each array as `place` gives it. Only registered classes are made."""
    # Opening it here first gives the system's own message for a folder or a missing file.
    path.open("rb").close()
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != FORMAT:
                raise _ForeignError(f"was not saved by {FORMAT}")
            if (version := metadata["version"]) not in _CONSTRUCTORS:
                raise _ForeignError(f"has format version {version}; upgrade {FORMAT} to read it")
            _check_length(metadata["tree"])
            if metadata["crc32"] != str(zlib.crc32(metadata["tree"].encode())):
                raise DamageError("its checksum does not match")
            return _decode(json.loads(metadata["tree"]), file, _CONSTRUCTORS[version], place)
    except registry.UnregisteredPartError as error:
        raise registry.UnregisteredPartError(f"{path} {error}") from error
    except _ForeignError as error:
        raise ValueError(f"{path} {error}") from error
    except (DamageError, ValueError) as error:
        raise ValueError(f"{path} is damaged: {error}") from error
    except (SafetensorError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"{path} is damaged, or was not saved by {FORMAT}: {error}") from error
