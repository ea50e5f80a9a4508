"""Galleries of person models over any features: enrol, change, score, search and shard."""

from facepose_jax.gallery.compact import Compact, fit_compact
from facepose_jax.gallery.fused import Fused
from facepose_jax.gallery.mean import Mean
from facepose_jax.gallery.people import Gallery, add, enroll, join, put, remove, reserve, select
from facepose_jax.gallery.person_model import FirstPass, PersonModel
from facepose_jax.gallery.pose_models import Adapted, Implicit
from facepose_jax.gallery.search import Matches, score, top_k
from facepose_jax.gallery.sequences import Hmms, Joint, as_frames
from facepose_jax.gallery.sharding import ShardedGallery, shard
from facepose_jax.gallery.templates import Templates

__all__ = [
    "Adapted",
    "Compact",
    "FirstPass",
    "Fused",
    "Gallery",
    "Hmms",
    "Implicit",
    "Joint",
    "Matches",
    "Mean",
    "PersonModel",
    "ShardedGallery",
    "Templates",
    "add",
    "as_frames",
    "enroll",
    "fit_compact",
    "join",
    "put",
    "remove",
    "reserve",
    "score",
    "select",
    "shard",
    "top_k",
]
