"""The trained objects that ship with the package, and recognizers that mix them with users'."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TypeVar

import equinox as eqx
import jax

from facepose_jax.core.caching import cache_by_identity
from facepose_jax.core.fingerprints import fingerprint_of
from facepose_jax.decisions import Impostors
from facepose_jax.detection import Locator
from facepose_jax.features import Extractor
from facepose_jax.gallery import Implicit, PersonModel, Templates
from facepose_jax.graph import FaceGraph
from facepose_jax.implicit import LinearBasis, yaw_pieces
from facepose_jax.io.blocks import Stored
from facepose_jax.io.registry import register
from facepose_jax.io.saving import read_as
from facepose_jax.io.version_1 import UPGRADES
from facepose_jax.profile import SharedSpace, Synthesizer
from facepose_jax.recognition.recognizer import (
    BUILT_IN_MODELS,
    DEFAULT_MODEL,
    Recognizer,
    with_shared_space,
)
from facepose_jax.synthetic import HeadModel

T = TypeVar("T")
WEIGHTS = Path(__file__).parent.parent / "weights"
_SHIPPED_NODES = 47
# The fingerprints of the graph, and of each model's statistics, that version 0.1.0 shipped.
_RELEASED = {
    "77fc56e545104cd453513eb5bb2d58fc2a1901b2f580d4e5204298282fe5748c",
    "009e6f9165cc98820187e77835cf532d05d995ebc9560c0897124132c1b76628",
    "8948f752006ceef12b202a9f2ff4093f9d7233f5042decfcdd740a054db258f1",
    "ae7e0a7310b469ac665a5f7bc1f685804873b3503823ebf5a8b625ac47fd89a5",
    "f10e38793789a3edf7d40ad126c6100fd743ea3eaf42dc0310d371d29bc7a9c3",
}


@register("profile_parts")
class ProfileParts(eqx.Module):
    """What the `profile` model and `synthesize` add to the shipped recognizer."""

    space: SharedSpace
    impostors: Impostors
    to_profile: Synthesizer
    to_frontal: Synthesizer


def read_shipped(name: str, expected: type[T]) -> T:
    """The object in one of the package's weight files."""

    def place(stored: Stored) -> jax.Array:
        # Large arrays ship as float16 to halve the package.
        array = stored.whole()
        return jax.device_put(array.astype("f4") if array.dtype == "f2" else array)

    # The caller may be tracing, and the result outlives the trace.
    with jax.ensure_compile_time_eval():
        return read_as(WEIGHTS / f"{name}.safetensors", expected, place)


@cache
def _plain_recognizer() -> Recognizer:
    return read_shipped("recognizer", Recognizer)


@cache
def profile_parts() -> ProfileParts:
    """The shared space and the two synthesizers that ship with the package."""
    return read_shipped("profile", ProfileParts)


@cache
def _profile_recognizer() -> Recognizer:
    return with_shared_space(_plain_recognizer(), profile_parts().space, profile_parts().impostors)


@cache_by_identity
def _with_shipped_detector(graph: FaceGraph) -> FaceGraph:
    return replace(graph, occlusion=_plain_recognizer().graph.occlusion)


def with_occlusion_detector(graph: FaceGraph) -> FaceGraph:
    """The graph, given the shipped occlusion detector if it has none and the nodes are the same."""
    if graph.occlusion is not None or len(graph.shape.names) != _SHIPPED_NODES:
        return graph
    same = graph.shape.names == _plain_recognizer().graph.shape.names
    return _with_shipped_detector(graph) if same else graph


@cache
def _version_1_impostors() -> dict[str, Impostors]:
    """By model, today's statistics for the features that version 0.1.0 shipped."""
    return read_shipped("version_1", dict)


def _upgraded(old: Recognizer) -> Recognizer:
    """A version 1 recognizer, with today's graph and statistics where it held the shipped ones.

    Its features stay as they are, so nobody has to be enrolled anew.
    """
    if fingerprint_of(old.graph) in _RELEASED:
        old = replace(old, graph=_plain_recognizer().graph)
    current = {
        name: _version_1_impostors()[name]
        for name, impostors in old.impostors.items()
        if fingerprint_of(impostors) in _RELEASED
    }
    return replace(old, impostors=old.impostors | current)


UPGRADES["recognizer"] = _upgraded


def default_recognizer(model: str = DEFAULT_MODEL) -> Recognizer:
    """Load the trained recognizer that ships with the package. Nothing is downloaded.

    Args:
        model: the person model that it is for. "linear", "piecewise" and "templates" share one
            recognizer, and "profile" has one with more features.

    Returns:
        The face graph, the Gabor features, and person models with their thresholds.

    Examples:
        >>> sorted(fp.default_recognizer().kinds)
        ['linear', 'piecewise', 'templates']
    """
    if model not in BUILT_IN_MODELS:
        raise ValueError(f"unknown model {model!r}; choose from {', '.join(BUILT_IN_MODELS)}")
    return _profile_recognizer() if model == "profile" else _plain_recognizer()


def models_without_a_prior(**options: float) -> dict[str, PersonModel]:
    """The person models that suit any features. `options` are those of `Implicit`."""
    return {
        "templates": Templates(),
        "linear": Implicit(LinearBasis(2), **options),
        "piecewise": Implicit(yaw_pieces(5), **options),
    }


def build_recognizer(
    *,
    locator: Locator | None = None,
    extractor: Extractor | None = None,
    models: Mapping[str, PersonModel] | None = None,
) -> Recognizer:
    """Make a recognizer from parts of your own, with the shipped ones for the rest.

    Args:
        locator: finds the faces.
        extractor: gives their features.
        models: person models by name; the first is the default. With an `extractor`, the default
            is "templates", and "linear" and "piecewise" models without a prior.

    Returns:
        A recognizer for `examine` and enrolment. With another extractor or model it has no
        thresholds, so its rosters name nobody until `calibrate` has measured them.

    Examples:
        >>> nearest = fp.build_recognizer(models={"nearest": fp.gallery.Templates()})
        >>> fp.enroll_folder("people", recognizer=nearest, report=lambda message: None).roster
        <Roster of 2 people from 6 views, as nearest models>
    """
    shipped = _plain_recognizer()
    if models is None and extractor is not None:
        models = models_without_a_prior()
    if models is not None:
        if not isinstance(models, Mapping) or not models:
            raise ValueError('expected person models by name, as in {"mine": MyModel()}')
        shipped = replace(
            shipped, kinds=dict(models), impostors={}, default_model=next(iter(models))
        )
    return replace(
        shipped,
        locator=shipped.locator if locator is None else locator,
        describer=shipped.describer if extractor is None else extractor,
    )


@cache
def default_head_model() -> HeadModel:
    """Load the statistical head model that ships with the package, for procedural people.

    Returns:
        A version of ICT-FaceKit with 20 modes of identity, on a coarser mesh.
    """
    return read_shipped("head_model", HeadModel)
