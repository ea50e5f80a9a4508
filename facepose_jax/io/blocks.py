"""Arrays in a safetensors file, with a checksum for each block of rows."""

import math
import zlib
from typing import Any, NamedTuple

import numpy as np

MOST_ROW_VALUES = 2**28
_VALUES_PER_BLOCK = 2**20


class DamageError(Exception):
    """The file does not hold what it says."""


def _block_rows(shape: tuple[int, ...]) -> int:
    if math.prod(shape[1:]) > MOST_ROW_VALUES:
        raise ValueError(f"the rows of {shape} are over the limit of {MOST_ROW_VALUES:,} values")
    return max(1, _VALUES_PER_BLOCK // max(1, math.prod(shape[1:])))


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


def array_node(name: str, array: np.ndarray) -> dict[str, Any]:
    """What the file's tree says of an array."""
    rows, size = np.atleast_1d(array), _block_rows(array.shape)
    checksums = [_checksum(rows[at : at + size]) for at in range(0, max(len(rows), 1), size)]
    return {"array": name, "shape": array.shape, "crc32": checksums}


def stored_array(node: dict[str, Any], file: Any, unread: set[str]) -> Stored:
    """The array that a node of the tree names, if the file holds it as declared."""
    # Read twice, one array could take many times the file's size.
    unread.remove(name := node["array"])
    # safetensors has checked its own shapes against the file's length.
    shape = tuple(file.get_slice(name).get_shape())
    blocks = -(-max((*shape, 1)[0], 1) // _block_rows(shape))
    if tuple(node["shape"]) != shape or len(node["crc32"]) != blocks:
        raise DamageError(f"{name} is not of the declared shape")
    return Stored(file, name, shape, node["crc32"])
