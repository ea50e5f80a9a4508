"""Galleries of person models over any features: enrol, change, score, search and shard."""

from facepose_jax.gallery.compact import Compact, fit_compact
from facepose_jax.gallery.cosines import Adapted, Implicit, Templates
from facepose_jax.gallery.fused import Fused
from facepose_jax.gallery.kinds import Kind
from facepose_jax.gallery.people import Gallery, add, enroll, join, put, remove, reserve, select
from facepose_jax.gallery.search import Matches, score, top_k
from facepose_jax.gallery.sequences import Hmms, Joint, as_frames
from facepose_jax.gallery.sharding import ShardedGallery, shard

__all__ = [
    "Adapted",
    "Compact",
    "Fused",
    "Gallery",
    "Hmms",
    "Implicit",
    "Joint",
    "Kind",
    "Matches",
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
