"""Saving and loading the library's objects, and the trained ones that ship with it."""

from collections.abc import Callable
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar, get_args

import jax
from jax.sharding import Mesh

from facepose_jax.core.face import Face
from facepose_jax.features import Describer
from facepose_jax.gabor import GaborBank
from facepose_jax.gallery import (
    Adapted,
    Compact,
    Fused,
    Gallery,
    Hmms,
    Implicit,
    Joint,
    ShardedGallery,
    Templates,
)
from facepose_jax.gallery.sharding import replicate, spread_rows
from facepose_jax.graph import FaceGraph, FaceShape
from facepose_jax.graph.filters import Dense
from facepose_jax.graph.polisher import Polisher
from facepose_jax.graph.pose_grid import PoseGrid
from facepose_jax.graph.refiner import Refiner
from facepose_jax.graph.scan import Scanner
from facepose_jax.hmm import DiagonalGaussians, FullGaussians, Hmm
from facepose_jax.implicit import (
    AnalysisMapping,
    ImplicitModel,
    LinearBasis,
    Mirror,
    PiecewiseBasis,
    Prior,
)
from facepose_jax.io import store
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
from facepose_jax.profile import (
    Eigenmugshots,
    Eigenspace,
    JointModel,
    ProfileDescriber,
    RowMlp,
    SharedSpace,
    Synthesizer,
)
from facepose_jax.synthetic import HeadModel

T = TypeVar("T")
WEIGHTS = Path(__file__).parent.parent / "weights"

# These tags, and the classes' field names, are the file format.
_TYPES = {
    "adapted_kind": Adapted,
    "analysis_mapping": AnalysisMapping,
    "compact_kind": Compact,
    "dense": Dense,
    "describer": Describer,
    "diagonal_gaussians": DiagonalGaussians,
    "eigenmugshots": Eigenmugshots,
    "eigenspace": Eigenspace,
    "face": Face,
    "face_graph": FaceGraph,
    "face_shape": FaceShape,
    "full_gaussians": FullGaussians,
    "fused_kind": Fused,
    "gabor_bank": GaborBank,
    "gallery": Gallery,
    "head_model": HeadModel,
    "hmm": Hmm,
    "hmms_kind": Hmms,
    "implicit_kind": Implicit,
    "implicit_model": ImplicitModel,
    "impostors": Impostors,
    "joint_kind": Joint,
    "joint_model": JointModel,
    "linear_basis": LinearBasis,
    "mirror": Mirror,
    "piecewise_basis": PiecewiseBasis,
    "polisher": Polisher,
    "pose_grid": PoseGrid,
    "prior": Prior,
    "profile_describer": ProfileDescriber,
    "profile_parts": ProfileParts,
    "recognizer": Recognizer,
    "refiner": Refiner,
    "roster": Roster,
    "row_mlp": RowMlp,
    "scanner": Scanner,
    "shared_space": SharedSpace,
    "synthesizer": Synthesizer,
    "templates_kind": Templates,
    "views": Views,
}


def save(path: str | PathLike[str], value: Any) -> None:
    """Write a roster, gallery, graph, recognizer or model to one file, all or nothing."""
    store.write(Path(path), value, _TYPES)


def _read(path: str | PathLike[str], expected: type[T], place: Callable[[store.Stored], Any]) -> T:
    value = store.read(Path(path), _TYPES, place)
    if not isinstance(value, expected):
        raise ValueError(f"{path} holds a {type(value).__name__}, not a {expected.__name__}")
    return value


def load(path: str | PathLike[str], expected: type[T]) -> T:
    """Read a file from `save`, which must hold an `expected`, such as `Roster` or `Gallery`."""
    return _read(path, expected, lambda stored: jax.device_put(stored.whole()))


def load_sharded(path: str | PathLike[str], mesh: Mesh) -> ShardedGallery:
    """Spread a saved `Gallery` over a mesh. Each process reads only its own devices' people."""
    lengths = []

    def place(stored: store.Stored) -> Any:
        if not stored.name.startswith(("root.models.", "root.valid")):
            return replicate(mesh, stored.whole())
        lengths.append(stored.shape[0])
        return spread_rows(mesh, stored.shape, stored.rows)

    return ShardedGallery(_read(path, Gallery, place), mesh, lengths[0])


def _shipped(name: str, expected: type[T]) -> T:
    def place(stored: store.Stored) -> jax.Array:
        # Large arrays ship as float16 to halve the package.
        array = stored.whole()
        return jax.device_put(array.astype("f4") if array.dtype == "f2" else array)

    # The caller may be tracing, and the result outlives the trace.
    with jax.ensure_compile_time_eval():
        return _read(WEIGHTS / f"{name}.safetensors", expected, place)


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
