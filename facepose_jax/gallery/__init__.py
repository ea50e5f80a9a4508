"""Galleries of person models over any features: enrol, change, score and search."""

from facepose_jax.gallery.kinds import Adapted, Fused, Implicit, Kind, Templates
from facepose_jax.gallery.people import Gallery, add, enroll, join, remove, select
from facepose_jax.gallery.search import Matches, score, top_k
from facepose_jax.gallery.sequences import Hmms, Joint, as_frames

__all__ = [
    "Adapted",
    "Fused",
    "Gallery",
    "Hmms",
    "Implicit",
    "Joint",
    "Kind",
    "Matches",
    "Templates",
    "add",
    "as_frames",
    "enroll",
    "join",
    "remove",
    "score",
    "select",
    "top_k",
]
