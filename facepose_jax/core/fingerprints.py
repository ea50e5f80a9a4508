"""A hash of a module's class and fields, which stays the same when it is saved and loaded."""

import dataclasses
import hashlib
import json
from os import PathLike
from typing import Any

import jax
import numpy as np

from facepose_jax.core.caching import cache_by_identity
from facepose_jax.core.layers import MLP_IDENTITY


def _as_json(value: Any) -> Any:
    if isinstance(value, jax.Array | np.ndarray | np.generic):
        # At the width that JAX gives them by default, which is what loading returns.
        narrow = {"f": "<f4", "c": "<c8", "i": "<i4"}.get(np.asarray(value).dtype.kind)
        return [value.shape, _as_json(np.asarray(value, narrow).tobytes())]
    if isinstance(value, PathLike):
        return str(value)
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    if dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return [type(value).__name__, fields]
    if value is MLP_IDENTITY:
        return "identity"
    # Lambdas and inner functions share their names with others that do something else.
    if callable(value) and "<" not in getattr(value, "__qualname__", "<"):
        return value.__name__
    raise TypeError(
        f"cannot take the fingerprint of {value!r}; give the class that holds it "
        "a `fingerprint` property of its own"
    )


@cache_by_identity
def fingerprint_of(module: Any) -> str:
    """SHA-256 of a module's class name, fields and any crop. Call it outside `jit`."""
    settings = [getattr(module, name, None) for name in ("colour", "crop")]
    return _as_json(json.dumps([module, *settings], default=_as_json, sort_keys=True).encode())
