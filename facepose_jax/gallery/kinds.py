"""The kinds of person model. Each fits one person, and compares a probe with many."""

from facepose_jax.gallery.compact import Compact
from facepose_jax.gallery.cosines import Adapted, Implicit, Model, Templates
from facepose_jax.gallery.fused import Fused
from facepose_jax.gallery.sequences import Hmms, Joint

Kind = Implicit | Adapted | Templates | Fused | Compact | Hmms | Joint


def face_shape(kind: Kind, models: Model) -> tuple[int, int] | None:
    """The (nodes, features) that probes of stacked `models` must have. HMMs take any length."""
    if isinstance(kind, Hmms | Joint):
        return None
    if isinstance(kind, Fused):
        return models[0].shape[1] + models[4].shape[1], models[0].shape[3]
    return models[0].shape[2 if isinstance(kind, Templates) else 1], models[0].shape[3]
