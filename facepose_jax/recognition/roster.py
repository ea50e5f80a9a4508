"""A roster: a gallery whose people have names."""

from dataclasses import replace

import equinox as eqx
import numpy as np
from jaxtyping import Array, Float, Int, Int32, UInt8

from facepose_jax.core.face import Face
from facepose_jax.decisions.impostors import FALSE_ACCEPTS, Impostors, check_rate
from facepose_jax.gallery import Gallery, PersonModel
from facepose_jax.io.registry import register
from facepose_jax.recognition.recognizer import Recognizer, bound, scores_fingerprint


@register("views")
class Views(eqx.Module):
    """The enrolled photos' faces, kept so that a person can be refitted without the photos.

    Attributes:
        faces: stacked along a first axis.
        owner: the index of each view's person.
        stamp: the three hashes by which each photo is known again.
        covered: the share of each face that was covered or blurred, or NaN if that is not known.
        fingerprint: that of the extractor which made the faces.
    """

    faces: Face
    owner: Int32[Array | np.ndarray, " views"]
    stamp: UInt8[Array | np.ndarray, "views 3 32"]
    covered: Float[Array | np.ndarray, " views"]
    fingerprint: str | None = eqx.field(static=True, default=None)


@register("roster")
class Roster(eqx.Module):
    """A gallery with its people's names, and the recognizer that made it.

    It is what the command line keeps in a GALLERY file. Get one from `enroll_folder` or `enroll`.

    Attributes:
        recognizer: turns photos into faces for this gallery.
        gallery: the people in the order of `names`, then some empty places.
        views: the faces that they were enrolled from.
        names: in Unicode form NFC.
        model: the name of their person model among the recognizer's.
        false_accepts: the share of strangers' faces that may get a name.
        calibration: from `calibrate`, in place of the recognizer's statistics.
    """

    recognizer: Recognizer
    gallery: Gallery
    views: Views
    names: tuple[str, ...] = eqx.field(static=True)
    model: str = eqx.field(static=True)
    false_accepts: float = eqx.field(static=True, default=FALSE_ACCEPTS)
    calibration: Impostors | None = None

    def __post_init__(self) -> None:
        if self.views.fingerprint is None:
            self.views = replace(self.views, fingerprint=self.recognizer.describer.fingerprint)
        if self.calibration is not None:
            self.calibration = bound(self.calibration, self.recognizer.describer, self.gallery.kind)

    def __check_init__(self) -> None:
        check_rate(self.false_accepts)
        if not np.array_equal(np.unique(self.views.owner), np.arange(len(set(self.names)))):
            raise ValueError("every person needs one name and some views")

    def __repr__(self) -> str:
        people, views = len(self.names), len(self.views.owner)
        return f"<Roster of {people} people from {views} views, as {self.model} models>"

    @property
    def kind(self) -> PersonModel:
        """How its people are modelled."""
        return self.gallery.kind

    @property
    def impostors(self) -> Impostors | None:
        """How they score with the wrong person, or None if that has yet to be calibrated."""
        own = scores_fingerprint(self.recognizer.describer, self.kind)
        known = self.calibration, self.recognizer.impostors.get(self.model)
        return next((x for x in known if x is not None and x.fingerprint == own), None)

    def check_features(self) -> None:
        """Refuse to go on if the extractor no longer gives the features that were enrolled."""
        if self.views.fingerprint != self.recognizer.describer.fingerprint:
            raise ValueError(
                "the extractor's fingerprint is not the one that these people were enrolled with; "
                "restore that extractor, or enrol the photos into a new gallery"
            )

    def indices(self) -> dict[str, int]:
        """Each name's place in the gallery."""
        return {name: person for person, name in enumerate(self.names)}

    def owned(self) -> list[Int[np.ndarray, " views"]]:
        """The indices of each person's views."""
        owner = np.asarray(self.views.owner)
        return np.split(np.argsort(owner, kind="stable"), np.bincount(owner).cumsum())[:-1]

    def view_counts(self) -> dict[str, int]:
        """How many views each person was enrolled from, by name."""
        return dict(zip(self.names, map(len, self.owned()), strict=True))
