"""A recognizer: everything trained that a photo passes through."""

from dataclasses import replace

import equinox as eqx

from facepose_jax.decisions import Impostors
from facepose_jax.detection import GraphSearch, Locator
from facepose_jax.features import Describer, Extractor
from facepose_jax.gallery import Adapted, Fused, PersonModel
from facepose_jax.graph import FaceGraph
from facepose_jax.io.registry import register
from facepose_jax.profile import ProfileDescriber, SharedSpace

BUILT_IN_MODELS = ("linear", "piecewise", "templates", "profile")
DEFAULT_MODEL = "piecewise"


def scores_fingerprint(extractor: Extractor, kind: PersonModel) -> str:
    """Identifies the scores that a person model gives on an extractor's features."""
    return f"{extractor.fingerprint}/{kind.fingerprint}"


def bound(impostors: Impostors, extractor: Extractor, kind: PersonModel) -> Impostors:
    """Statistics that name no features yet, bound to these. Others stay as they are."""
    if impostors.fingerprint is not None:
        return impostors
    return replace(impostors, fingerprint=scores_fingerprint(extractor, kind))


@register("recognizer")
class Recognizer(eqx.Module):
    """A locator, an extractor, and the person models that suit its features.

    Get one from `default_recognizer` or `build_recognizer`.

    Attributes:
        graph: the 3D face graph, which names the landmarks and fits them to a face.
        describer: the feature extractor.
        kinds: the person models, by the names that enrolment takes as its `model`.
        impostors: by the same names, the statistics from which thresholds are set. They count only
            for the extractor and model that they were measured on.
        locator: finds the faces in a photo.
        default_model: the one of `kinds` to enrol with unless another is asked for.
    """

    graph: FaceGraph
    describer: Extractor
    kinds: dict[str, PersonModel]
    impostors: dict[str, Impostors] = eqx.field(default_factory=dict)
    locator: Locator = eqx.field(default_factory=GraphSearch)
    default_model: str = eqx.field(static=True, default=DEFAULT_MODEL)

    def __post_init__(self) -> None:
        parts = [(self.describer, Extractor), (self.locator, Locator)]
        for part, base in parts + [(kind, PersonModel) for kind in self.kinds.values()]:
            if not isinstance(part, base):
                raise TypeError(
                    f"expected an instance of a subclass of {base.__name__}, got {part!r}"
                )
        if self.default_model not in self.kinds:
            self.default_model = next(iter(self.kinds), self.default_model)
        self.impostors = {
            name: bound(impostors, self.describer, self.kinds[name])
            for name, impostors in self.impostors.items()
            if name in self.kinds
        }

    def __repr__(self) -> str:
        models = ", ".join(sorted(self.kinds))
        return f"<Recognizer of {self.graph!r} and a {type(self.describer).__name__}, for {models}>"

    @property
    def colour(self) -> bool:
        """Whether photos must be decoded in colour."""
        return self.locator.colour or self.describer.colour

    def kind(self, model: str) -> PersonModel:
        """The person model of this name, or a `ValueError` that lists those there are."""
        if model not in self.kinds:
            raise ValueError(
                f"these features suit the model {' or '.join(sorted(self.kinds))}, not {model!r}; "
                "for other features, enrol the photos into a new gallery"
            )
        return self.kinds[model]


def with_shared_space(
    plain: Recognizer, space: SharedSpace, impostors: Impostors | None = None
) -> Recognizer:
    """Make a recognizer for the model "profile", with a shared space of your own.

    Args:
        plain: a recognizer with Gabor features and an `Adapted` model named "piecewise".
        space: from `profile.fit_shared_space`.
        impostors: the statistics of its scores, if you have measured them. Otherwise `calibrate`
            its rosters.

    Returns:
        A recognizer whose one model is "profile".
    """
    kind = plain.kind("piecewise")
    if not isinstance(plain.describer, Describer) or not isinstance(kind, Adapted):
        raise ValueError("expected a recognizer with a plain describer and a prior")
    return replace(
        plain,
        describer=ProfileDescriber(plain.describer, plain.graph.shape, space),
        kinds={"profile": Fused(kind)},
        impostors={} if impostors is None else {"profile": impostors},
    )
