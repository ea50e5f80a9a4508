"""Saves pytrees as one safetensors file whose metadata describes the tree. Loading runs no code."""

import dataclasses
import json
import math
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from facepose_jax.io.atomic import replacing

FORMAT, VERSION = "facepose_jax", 1
MOST_TREE_BYTES, MOST_ROW_VALUES = 64_000_000, 2**28
_VALUES_PER_BLOCK = 2**20
Types = Mapping[str, type]


class DamageError(Exception):
    """The file does not hold what it says."""


class _ForeignError(Exception):
    """The file is another program's, or a later version's."""


def _block_rows(shape: tuple[int, ...]) -> int:
    if math.prod(shape[1:]) > MOST_ROW_VALUES:
        raise ValueError(f"the rows of {shape} are over the limit of {MOST_ROW_VALUES:,} values")
    return max(1, _VALUES_PER_BLOCK // max(1, math.prod(shape[1:])))


def _check_length(tree: str) -> None:
    if len(tree) > MOST_TREE_BYTES:
        raise ValueError(f"the names and structure are over the limit of {MOST_TREE_BYTES:,} bytes")


def _checksum(block: np.ndarray) -> int:
    return zlib.crc32(block.reshape(-1).view(np.uint8).data, zlib.crc32(f"{block.dtype}".encode()))


class Stored(NamedTuple):
    """An array in an open file. Each block of rows has a checksum, so it can be read in part."""

    file: Any
    name: str
    shape: tuple[int, ...]
    checksums: list[int]

    def _block(self, index: int) -> np.ndarray:
        size = _block_rows(self.shape)
        if len(self.checksums) == 1:
            block = self.file.get_tensor(self.name)
        else:
            block = self.file.get_slice(self.name)[
                index * size : min((index + 1) * size, self.shape[0])
            ]
        if _checksum(block) != self.checksums[index]:
            raise DamageError("its checksum does not match")
        return block

    def rows(self, start: int, stop: int) -> np.ndarray:
        """These rows, with zeros for any past the end."""
        size, end = _block_rows(self.shape), min(stop, self.shape[0])
        first = min(start // size, len(self.checksums) - 1)
        block = self._block(first)
        rows = np.zeros((stop - start, *self.shape[1:]), block.dtype)
        for at in range(first * size, end, size):
            block = block if at == first * size else self._block(at // size)
            part = block[max(start - at, 0) : end - at]
            rows[max(at - start, 0) :][: len(part)] = part
        return rows

    def whole(self) -> np.ndarray:
        """All of it."""
        return self._block(0) if len(self.checksums) == 1 else self.rows(0, self.shape[0])


def _encode(value: Any, name: str, tags: Mapping[type, str], arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, jax.Array | np.ndarray | np.generic):
        arrays[name] = array = np.asarray(value, order="C")
        rows, size = np.atleast_1d(array), _block_rows(array.shape)
        checksums = [_checksum(rows[at : at + size]) for at in range(0, max(len(rows), 1), size)]
        return {"array": name, "shape": array.shape, "crc32": checksums}
    if type(value) in tags:
        fields = {
            field.name: _encode(getattr(value, field.name), f"{name}.{field.name}", tags, arrays)
            for field in dataclasses.fields(value)
        }
        return {"type": tags[type(value)], "fields": fields}
    if isinstance(value, dict):
        return {"items": {k: _encode(v, f"{name}.{k}", tags, arrays) for k, v in value.items()}}
    if isinstance(value, tuple):
        return [_encode(item, f"{name}.{i}", tags, arrays) for i, item in enumerate(value)]
    if isinstance(value, str | int | float | None):
        return value
    raise TypeError(f"cannot save a {type(value).__name__}")


def _stored(node: dict[str, Any], file: Any, unread: set[str]) -> Stored:
    # Read twice, one array could take many times the file's size.
    unread.remove(name := node["array"])
    # safetensors has checked its own shapes against the file's length.
    shape = tuple(file.get_slice(name).get_shape())
    blocks = -(-max((*shape, 1)[0], 1) // _block_rows(shape))
    if tuple(node["shape"]) != shape or len(node["crc32"]) != blocks:
        raise DamageError(f"{name} is not of the declared shape")
    return Stored(file, name, shape, node["crc32"])


def _decode(node: Any, types: Types, array: Callable[[dict[str, Any]], Any]) -> Any:
    if isinstance(node, list):
        return tuple(_decode(item, types, array) for item in node)
    if not isinstance(node, dict):
        return node
    if "array" in node:
        return array(node)
    children = node["items" if "items" in node else "fields"]
    values = {name: _decode(child, types, array) for name, child in children.items()}
    return values if "items" in node else types[node["type"]](**values)


def write(path: Path, value: Any, types: Types) -> None:
    """Replace `path` in one step, so a failure leaves the old file. Only the owner may read it."""
    arrays: dict[str, np.ndarray] = {}
    tree = json.dumps(_encode(value, "root", {kind: tag for tag, kind in types.items()}, arrays))
    _check_length(tree)
    checksum = str(zlib.crc32(tree.encode()))
    metadata = {"format": FORMAT, "version": str(VERSION), "tree": tree, "crc32": checksum}
    with replacing(path) as draft:
        try:
            save_file(arrays, draft, metadata)
        except SafetensorError as error:
            raise OSError(f"could not write {path}: {error}") from error


def read(path: Path, types: Types, place: Callable[[Stored], Any]) -> Any:
    """What `write` saved, each array as `place` gives it. Only `types` are ever constructed."""
    # Opening it here first gives the system's own message for a folder or a missing file.
    path.open("rb").close()
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != FORMAT:
                raise _ForeignError(f"was not saved by {FORMAT}")
            if (version := metadata["version"]) != str(VERSION):
                raise _ForeignError(f"has format version {version}; upgrade {FORMAT} to read it")
            _check_length(metadata["tree"])
            if metadata["crc32"] != str(zlib.crc32(metadata["tree"].encode())):
                raise DamageError("its checksum does not match")
            tree, unread = json.loads(metadata["tree"]), set(file.keys())
            return _decode(tree, types, lambda node: place(_stored(node, file, unread)))
    except _ForeignError as error:
        raise ValueError(f"{path} {error}") from error
    except (DamageError, ValueError) as error:
        raise ValueError(f"{path} is damaged: {error}") from error
    except (SafetensorError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"{path} is damaged, or was not saved by {FORMAT}: {error}") from error
