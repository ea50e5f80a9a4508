"""Shape checks that run when a function is traced."""

from types import EllipsisType
from typing import Any

import chex


def check_shape(
    name: str, array: Any, shape: tuple[int | set[int] | EllipsisType | None, ...]
) -> None:
    """`chex.assert_shape`, raising a `ValueError` that names the argument.

    In `shape`, None is any length, a set is any of its lengths, and `...` is any further axes.
    """
    try:
        chex.assert_shape(array, shape)
    except AssertionError as error:
        expected = str(shape).replace("None", "any").replace("Ellipsis", "...")
        raise ValueError(f"expected {name} of shape {expected}, got {array.shape}") from error
