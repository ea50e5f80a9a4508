"""Reads the objects of format version 1, where they differ from today's."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import numpy as np

from facepose_jax.core.layers import linear
from facepose_jax.gallery.compact import Codes, Quantised
from facepose_jax.gallery.fused import FusedParts
from facepose_jax.gallery.pose_models import PoseCoefficients
from facepose_jax.gallery.templates import TemplateSet
from facepose_jax.graph.filters import Dense
from facepose_jax.io.registry import registered, tag_of

# By tag, a last step for an object that has been read. `recognition` adds one for recognizers.
UPGRADES: dict[str, Callable[[Any], Any]] = {}
# Fields that held `Dense` layers, and now hold equinox's.
_LINEAR = {
    "eigenmugshots": ("layer",),
    "polisher": ("layers",),
    "refiner": ("summary", "hidden", "readout"),
    "row_mlp": ("hidden", "output"),
}


def _as_hmm(kind: Any, arrays: tuple) -> Any:
    return jax.tree.unflatten(jax.tree.structure(jax.eval_shape(lambda: kind.ubm)), arrays)


# A gallery's models were a flat tuple of arrays.
_NAMED: dict[str, Callable[[Any, tuple], Any]] = {
    "adapted_kind": lambda _, x: PoseCoefficients(*x),
    "compact_kind": lambda _, x: Quantised(x[0], x[1], x[2], Codes(*x[3:])),
    "fused_kind": lambda _, x: FusedParts(PoseCoefficients(*x[:2]), TemplateSet(*x[2:4]), x[4]),
    "hmms_kind": _as_hmm,
    "implicit_kind": lambda _, x: PoseCoefficients(*x),
    "joint_kind": _as_hmm,
    "templates_kind": lambda _, x: TemplateSet(*x),
}


def _as_linear(layer: Dense) -> eqx.nn.Linear:
    weight = np.ascontiguousarray(np.asarray(layer.weight).swapaxes(-1, -2))
    return linear(jax.device_put(weight, layer.weight.sharding), layer.bias)


def construct(tag: str, values: dict[str, Any]) -> Any:
    """Today's object from the fields that version 1 saved.

    Fields that were added since take their defaults. A recognizer and a roster bind their score
    statistics to their own features as they are made.
    """
    for name in _LINEAR.get(tag, ()):
        values[name] = jax.tree.map(
            _as_linear, values[name], is_leaf=lambda x: isinstance(x, Dense)
        )
    if tag == "gallery":
        values["models"] = _NAMED[tag_of(type(values["kind"]))](values["kind"], values["models"])
    if tag == "views":
        values["covered"] = np.full(len(values["owner"]), np.nan, np.float32)
    return UPGRADES.get(tag, lambda made: made)(registered(tag)(**values))
