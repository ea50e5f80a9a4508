"""Everything trained that a photo passes through, and the named gallery that keeps it."""

from typing import Literal

import equinox as eqx
import numpy as np
from jaxtyping import Array, Int, Int32, UInt8

from facepose_jax.core.face import Face
from facepose_jax.features import Describer
from facepose_jax.gallery import Adapted, Fused, Gallery, PersonModel
from facepose_jax.graph import FaceGraph
from facepose_jax.pipeline.impostors import FALSE_ACCEPTS, Impostors, check_rate
from facepose_jax.profile import ProfileDescriber, SharedSpace, Synthesizer

ModelName = Literal["linear", "piecewise", "templates", "profile"]
DEFAULT_MODEL: ModelName = "piecewise"


class Recognizer(eqx.Module):
    """A graph, a describer, and the kinds of person model that suit its features.

    Attributes:
        kinds: by the names that `enroll_folder` takes as its `model`.
        impostors: how each of them scores with the wrong person.
    """

    graph: FaceGraph
    describer: Describer | ProfileDescriber
    kinds: dict[str, PersonModel]
    impostors: dict[str, Impostors]

    def __repr__(self) -> str:
        models = ", ".join(sorted(self.kinds))
        return f"<Recognizer of {self.graph!r} and a {type(self.describer).__name__}, for {models}>"

    def kind(self, model: str) -> PersonModel:
        """The kind of person model that goes by this name."""
        if model not in self.kinds:
            raise ValueError(
                f"these features suit the model {' or '.join(sorted(self.kinds))}, not {model!r}; "
                "enrol the photos into a new gallery"
            )
        return self.kinds[model]


class ProfileParts(eqx.Module):
    """What the `profile` model and `synthesize` add to the shipped recognizer."""

    space: SharedSpace
    impostors: Impostors
    to_profile: Synthesizer
    to_frontal: Synthesizer


def with_shared_space(plain: Recognizer, space: SharedSpace, impostors: Impostors) -> Recognizer:
    """A recognizer for the model "profile", from one that has an adapted "piecewise" model."""
    kind = plain.kind("piecewise")
    if not isinstance(plain.describer, Describer) or not isinstance(kind, Adapted):
        raise ValueError("expected a recognizer with a plain describer and a prior")
    describer = ProfileDescriber(plain.describer, plain.graph.shape, space)
    return Recognizer(plain.graph, describer, {"profile": Fused(kind)}, {"profile": impostors})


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
    """A gallery with its people's names, and the recognizer that made it.

    Attributes:
        gallery: the people in the order of `names`, then some empty places.
        false_accepts: the share of strangers' faces that may get a name.
        calibration: from `calibrate`, in place of the recognizer's statistics.
    """

    recognizer: Recognizer
    gallery: Gallery
    views: Views
    names: tuple[str, ...] = eqx.field(static=True)
    model: ModelName = eqx.field(static=True)
    false_accepts: float = eqx.field(static=True, default=FALSE_ACCEPTS)
    calibration: Impostors | None = None

    def __check_init__(self) -> None:
        check_rate(self.false_accepts)
        if not np.array_equal(np.unique(self.views.owner), np.arange(len(set(self.names)))):
            raise ValueError("every person needs one name and some views")

    def __repr__(self) -> str:
        people, views = len(self.names), len(self.views.owner)
        return f"<Roster of {people} people from {views} views, as {self.model} models>"

    @property
    def kind(self) -> PersonModel:
        """The kind of its people's models."""
        return self.recognizer.kind(self.model)

    @property
    def impostors(self) -> Impostors:
        """How they score with the wrong person."""
        return self.calibration or self.recognizer.impostors[self.model]

    def owned(self) -> list[Int[np.ndarray, " views"]]:
        """The indices of each person's views."""
        owner = np.asarray(self.views.owner)
        return np.split(np.argsort(owner, kind="stable"), np.bincount(owner).cumsum())[:-1]

    def view_counts(self) -> dict[str, int]:
        """How many views each person was enrolled from."""
        return dict(zip(self.names, map(len, self.owned()), strict=True))
