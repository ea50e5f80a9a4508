"""An ONNX graph as plain, hashable data, which `jit` compares and `save` writes as JSON."""

import math
from typing import Any, NamedTuple

import numpy as np

MOST_NODES = 20_000
MOST_CONSTANT_VALUES = 2**20
# Of all the weights together, or of one activation: 2 GB of float32.
MOST_VALUES = 2**29
DTYPES = ("bool", "int8", "uint8", "int16", "uint16", "int32", "int64", "float16", "float32")


class Input(NamedTuple):
    """An input as the file declares it, with None for a free axis."""

    name: str
    shape: tuple[int | None, ...]
    dtype: str


class Constant(NamedTuple):
    """A small tensor that is not learned, such as a shape or an exponent."""

    dtype: str
    shape: tuple[int, ...]
    values: tuple[Any, ...]

    @classmethod
    def of(cls, array: np.ndarray) -> "Constant":
        check_size("a constant", array.size, MOST_CONSTANT_VALUES)
        return cls(array.dtype.name, array.shape, tuple(array.ravel().tolist()))

    def array(self) -> np.ndarray:
        if self.dtype not in DTYPES or len(self.values) != math.prod(self.shape):
            raise ValueError(f"a constant is not of its type {self.dtype} and shape {self.shape}")
        try:
            return np.array(self.values, self.dtype).reshape(self.shape)
        except OverflowError as error:
            raise ValueError(f"a constant is damaged: {error}") from error


class Node(NamedTuple):
    """One application of an operator. An optional input that is left out has the name ""."""

    operator: str
    inputs: tuple[str, ...]
    output: str
    attributes: tuple[tuple[str, Any], ...] = ()

    def __str__(self) -> str:
        return f"the {self.operator} that gives {self.output!r}"


def check_size(what: str, count: int, limit: int = MOST_VALUES) -> None:
    if count > limit:
        raise ValueError(f"{what} would take {count:,} values, over the limit of {limit:,}")
