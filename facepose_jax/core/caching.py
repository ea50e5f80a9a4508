"""A cache for functions of immutable objects that cannot be hashed, such as modules with arrays."""

import weakref
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

Value = TypeVar("Value")


def cache_by_identity(function: Callable[[Any], Value]) -> Callable[[Any], Value]:
    """Keep each object's result for as long as the object lives. The result must not hold it."""
    known: dict[int, Value] = {}

    @wraps(function)
    def cached(argument: Any) -> Value:
        if (key := id(argument)) not in known:
            known[key] = function(argument)
            weakref.finalize(argument, known.pop, key, None)
        return known[key]

    return cached
