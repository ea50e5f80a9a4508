"""Galleries of person models over any features: enrol, change, score and search."""

from facepose_jax.gallery.kinds import Adapted, Implicit, Kind, Templates
from facepose_jax.gallery.people import Gallery, add, enroll, join, remove, select
from facepose_jax.gallery.search import Matches, score, top_k

__all__ = [
    "Adapted",
    "Gallery",
    "Implicit",
    "Kind",
    "Matches",
    "Templates",
    "add",
    "enroll",
    "join",
    "remove",
    "score",
    "select",
    "top_k",
]
