"""Saves pytrees as one safetensors file whose metadata describes the tree. Loading runs no code."""

import dataclasses
import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from facepose_jax.io.atomic import replacing

FORMAT, VERSION = "facepose_jax", 1
Types = Mapping[str, type]


def _checksum(tree: str, arrays: Mapping[str, np.ndarray]) -> str:
    total = zlib.crc32(tree.encode())
    for name in sorted(arrays):
        total = zlib.crc32(f"{arrays[name].dtype}{arrays[name].shape}".encode(), total)
        total = zlib.crc32(arrays[name].reshape(-1).view(np.uint8).data, total)
    return f"{total:08x}"


def _encode(value: Any, name: str, tags: Mapping[type, str], arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, jax.Array | np.ndarray | np.generic):
        arrays[name] = np.asarray(value, order="C")
        return {"array": name}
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


def _decode(node: Any, types: Types, arrays: Mapping[str, np.ndarray]) -> Any:
    if isinstance(node, list):
        return tuple(_decode(item, types, arrays) for item in node)
    if not isinstance(node, dict):
        return node
    if "array" in node:
        return jax.device_put(arrays[node["array"]])
    if "items" in node:
        return {key: _decode(child, types, arrays) for key, child in node["items"].items()}
    fields = {name: _decode(child, types, arrays) for name, child in node["fields"].items()}
    return types[node["type"]](**fields)


def write(path: Path, value: Any, types: Types) -> None:
    """Replace `path` in one step, so a failure leaves the old file. Only the owner may read it."""
    arrays: dict[str, np.ndarray] = {}
    tree = json.dumps(_encode(value, "root", {kind: tag for tag, kind in types.items()}, arrays))
    metadata = {
        "format": FORMAT,
        "version": str(VERSION),
        "tree": tree,
        "crc32": _checksum(tree, arrays),
    }
    with replacing(path) as draft:
        try:
            save_file(arrays, draft, metadata)
        except SafetensorError as error:
            raise OSError(f"could not write {path}: {error}") from error


def read(path: Path, types: Types) -> Any:
    """What `write` saved. Only the classes in `types` are ever constructed."""
    # Opening it here first gives the system's own message for a folder or a missing file.
    path.open("rb").close()
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != FORMAT:
                raise ValueError(f"{path} was not saved by {FORMAT}")
            if (version := metadata["version"]) != str(VERSION):
                raise ValueError(
                    f"{path} has format version {version}; upgrade {FORMAT} to read it"
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if metadata["crc32"] != _checksum(metadata["tree"], arrays):
            raise ValueError(f"{path} is damaged: its checksum does not match")
        return _decode(json.loads(metadata["tree"]), types, arrays)
    except (SafetensorError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is damaged, or was not saved by {FORMAT}: {error}") from error
