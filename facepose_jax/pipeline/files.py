"""The trained objects that ship with the package."""

from functools import cache
from pathlib import Path
from typing import TypeVar, get_args

import jax

from facepose_jax.io.blocks import Stored
from facepose_jax.io.registry import register
from facepose_jax.io.saving import load, load_sharded, read_as, save  # noqa: F401
from facepose_jax.pipeline.impostors import Impostors
from facepose_jax.pipeline.recognizer import (
    DEFAULT_MODEL,
    ModelName,
    ProfileParts,
    Recognizer,
    Roster,
    Views,
    with_shared_space,
)
from facepose_jax.synthetic import HeadModel

T = TypeVar("T")
WEIGHTS = Path(__file__).parent.parent / "weights"
for tag, kind in dict(
    impostors=Impostors,
    profile_parts=ProfileParts,
    recognizer=Recognizer,
    roster=Roster,
    views=Views,
).items():
    register(tag)(kind)


def _shipped(name: str, expected: type[T]) -> T:
    def place(stored: Stored) -> jax.Array:
        # Large arrays ship as float16 to halve the package.
        array = stored.whole()
        return jax.device_put(array.astype("f4") if array.dtype == "f2" else array)

    # The caller may be tracing, and the result outlives the trace.
    with jax.ensure_compile_time_eval():
        return read_as(WEIGHTS / f"{name}.safetensors", expected, place)


@cache
def _plain_recognizer() -> Recognizer:
    return _shipped("recognizer", Recognizer)


@cache
def profile_parts() -> ProfileParts:
    """The shared space and the two synthesizers that ship with the package."""
    return _shipped("profile", ProfileParts)


def default_recognizer(model: ModelName = DEFAULT_MODEL) -> Recognizer:
    """The trained recognizer that ships with the package. Only "profile" has one of its own."""
    if model not in get_args(ModelName):
        raise ValueError(f"unknown model {model!r}; choose from {', '.join(get_args(ModelName))}")
    if model != "profile":
        return _plain_recognizer()
    return with_shared_space(_plain_recognizer(), profile_parts().space, profile_parts().impostors)


@cache
def default_head_model() -> HeadModel:
    """The low-rank head that ships with the package, for procedural people."""
    return _shipped("head_model", HeadModel)
