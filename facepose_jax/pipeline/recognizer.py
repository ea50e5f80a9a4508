"""Everything trained that a photo passes through, and the named gallery that keeps it."""

from typing import Literal

import equinox as eqx
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int32, UInt8

from facepose_jax.core.face import Face
from facepose_jax.features import Describer
from facepose_jax.gallery import Gallery, Kind, Templates
from facepose_jax.graph import FaceGraph
from facepose_jax.pipeline.impostors import Impostors, coverage

ModelName = Literal["linear", "piecewise", "templates"]
DEFAULT_MODEL: ModelName = "piecewise"


class Recognizer(eqx.Module):
    """A graph, a describer, and the kinds of person model that suit its features.

    Attributes:
        linear: as shipped, `Adapted` from a prior on a linear basis.
        piecewise: likewise, on five pieces along azimuth.
        impostors: how those models score with the wrong person.
    """

    graph: FaceGraph
    describer: Describer
    linear: Kind
    piecewise: Kind
    impostors: Impostors

    def kind(self, model: ModelName) -> Kind:
        """The kind of person model that goes by this name."""
        kinds: dict[str, Kind] = {
            "linear": self.linear,
            "piecewise": self.piecewise,
            "templates": Templates(),
        }
        if model not in kinds:
            raise ValueError(f"unknown model {model!r}; choose from {', '.join(kinds)}")
        return kinds[model]


class Views(eqx.Module):
    """The enrolled photos' faces, kept so that a person can be refitted without the photos.

    Attributes:
        owner: the index of each view's person.
        stamp: the hashes by which each photo is known again; see `ledger.Stamp`.
    """

    faces: Face
    owner: Int32[Array | np.ndarray, " views"]
    stamp: UInt8[Array | np.ndarray, "views 3 32"]


class Roster(eqx.Module):
    """A gallery with its people's names, and the recognizer that made it."""

    recognizer: Recognizer
    gallery: Gallery
    views: Views
    names: tuple[str, ...] = eqx.field(static=True)
    model: ModelName = eqx.field(static=True)

    def view_counts(self) -> dict[str, int]:
        """How many views each person was enrolled from."""
        counts = np.bincount(self.views.owner, minlength=len(self.names))
        return dict(zip(self.names, counts.tolist(), strict=True))

    def threshold(self, person: int, angles: Float[ArrayLike, "2"]) -> float:
        """The score from which a face at these `angles` is given this person's name."""
        own = np.asarray(self.views.faces.angles)[np.asarray(self.views.owner) == person]
        return self.recognizer.impostors.threshold(len(self.names), float(coverage(own, angles)))
