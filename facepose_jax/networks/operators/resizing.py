"""Nearest-neighbour and linear resizing, with channels last."""

from collections.abc import Callable
from typing import Any, Literal

import jax.numpy as jnp
import numpy as np

from facepose_jax.networks.nodes import MOST_CONSTANT_VALUES, check_size
from facepose_jax.networks.operators.shapes import Integers
from facepose_jax.networks.operators.windows import Maps

Mode = Literal["nearest", "linear"]
Coordinates = Literal["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
Rounding = Literal["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
_ROUND: dict[Rounding, Callable[[np.ndarray], np.ndarray]] = {
    "round_prefer_floor": lambda at: np.ceil(at - 0.5),
    "round_prefer_ceil": lambda at: np.floor(at + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


def _sources(old: int, new: int, scale: float, coordinates: Coordinates) -> np.ndarray:
    """Where each new pixel lies among the old ones."""
    check_size("an axis", new, MOST_CONSTANT_VALUES)
    at = np.arange(new)
    if new == 1 and coordinates != "half_pixel":
        return np.zeros(1)
    if coordinates == "align_corners":
        return at * (old - 1) / (new - 1)
    return at / scale if coordinates == "asymmetric" else (at + 0.5) / scale - 0.5


def _pick(x: Maps, at: np.ndarray, axis: int) -> Maps:
    old, at = x.shape[axis], np.clip(at, 0, x.shape[axis] - 1).astype(int)
    # A repeat is a broadcast, which fuses with its neighbours where a gather would not.
    if np.array_equal(at, np.arange(old).repeat(len(at) // old)):
        return jnp.repeat(x, len(at) // old, axis)
    return jnp.take(x, at, axis, mode="clip")


def resize(
    x: Maps,
    roi: Any = None,
    scales: Any = None,
    sizes: Any = None,
    *,
    antialias: Literal[0] = 0,
    axes: Integers | None = None,
    coordinate_transformation_mode: Coordinates = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: Literal[0] = 0,
    extrapolation_value: float = 0.0,
    keep_aspect_ratio_policy: Literal["stretch"] = "stretch",
    mode: Mode = "nearest",
    nearest_mode: Rounding = "round_prefer_floor",
) -> Maps:
    # The attributes count axes with the channels second.
    order = np.array([0, x.ndim - 1, *range(1, x.ndim - 1)])
    order = order if axes is None else order[list(axes)]
    by_size = sizes is not None and len(sizes) > 0
    for axis, given in zip(order.tolist(), list(sizes if by_size else scales), strict=True):
        old = x.shape[axis]
        new, scale = (int(given), int(given) / old) if by_size else (int(old * given), float(given))
        if scale == 1:
            continue
        if axis == 0:
            raise ValueError("resizing the batch axis is not supported")
        at = _sources(old, new, scale, coordinate_transformation_mode)
        if mode == "nearest":
            x = _pick(x, _ROUND[nearest_mode](at), axis)
        else:
            share = np.float32(at - np.floor(at)).reshape(
                *[1] * axis, -1, *[1] * (x.ndim - axis - 1)
            )
            x = (
                _pick(x, np.floor(at), axis) * (1 - share)
                + _pick(x, np.floor(at) + 1, axis) * share
            )
    return x


def upsample(x: Maps, scales: Any, *, mode: Mode = "nearest") -> Maps:
    """`Resize` before opset 11."""
    return resize(
        x,
        None,
        scales,
        coordinate_transformation_mode="asymmetric",
        mode=mode,
        nearest_mode="floor",
    )
