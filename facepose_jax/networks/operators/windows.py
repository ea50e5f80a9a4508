"""The geometry that convolutions and pools share."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Literal, NamedTuple

from jax import lax
from jaxtyping import Array, Float

AutoPad = Literal["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"]
Sizes = Sequence[int] | None
Maps = Float[Array, "batch *space channels"]


class Window(NamedTuple):
    """A sliding window. Each field has an entry for each spatial axis."""

    kernel: tuple[int, ...]
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    padding: tuple[tuple[int, int], ...]

    @property
    def spans(self) -> tuple[int, ...]:
        return tuple((k - 1) * d + 1 for k, d in zip(self.kernel, self.dilations, strict=True))

    def taps(self, x: Maps) -> Iterator[Maps]:
        """For each element of the kernel, the values of the zero-padded `x` that it meets."""
        x = lax.pad(x, x.dtype.type(0), [(*ends, 0) for ends in ((0, 0), *self.padding, (0, 0))])
        room = [size - span + 1 for size, span in zip(x.shape[1:-1], self.spans, strict=True)]
        for offsets in product(*map(range, [0] * len(room), self.spans, self.dilations)):
            ends = [offset + size for offset, size in zip(offsets, room, strict=True)]
            yield lax.slice(
                x, (0, *offsets, 0), (len(x), *ends, x.shape[-1]), (1, *self.strides, 1)
            )


def window(
    x: Maps, kernel: Sequence[int], strides: Sizes, dilations: Sizes, pads: Sizes, auto_pad: AutoPad
) -> Window:
    """The window that a node's attributes describe."""
    space, ones = x.shape[1:-1], (1,) * len(kernel)
    found = Window(tuple(kernel), tuple(strides or ones), tuple(dilations or ones), ())
    if any(len(part) != len(space) or min(part) < 1 for part in found[:3]):
        raise ValueError(f"its kernel, strides and dilations must be {len(space)} positive sizes")
    if auto_pad.startswith("SAME"):
        axes = zip(space, found.strides, found.spans, strict=True)
        totals = [max((size - 1) // step * step + span - size, 0) for size, step, span in axes]
        before = [(total + (auto_pad == "SAME_LOWER")) // 2 for total in totals]
        pads = before + [total - first for total, first in zip(totals, before, strict=True)]
    elif auto_pad == "VALID" or not pads:
        pads = [0] * 2 * len(space)
    padding = tuple(zip(pads[: len(space)], pads[len(space) :], strict=True))
    if any(n + sum(ends) < span for n, ends, span in zip(space, padding, found.spans, strict=True)):
        raise ValueError(f"its kernel of {found.spans} is larger than its input of {space}")
    return found._replace(padding=padding)
