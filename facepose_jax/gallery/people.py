"""A gallery, and changing who is in it."""

from collections.abc import Sequence

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from facepose_jax.core.face import Face
from facepose_jax.core.maths import as_float
from facepose_jax.core.trees import map_blocks, namespace
from facepose_jax.gallery.cosines import Model
from facepose_jax.gallery.kinds import Kind, fewest_nodes, probe_shape

People = Int[Array | np.ndarray, "..."] | Sequence[int] | int
_PEOPLE_PER_BATCH = 32


class Gallery(eqx.Module):
    """Stacked person models. A person is known by their index; names are the caller's to keep.

    Attributes:
        kind: how people are modelled and compared.
        models: the kind's arrays, each with people along its first axis.
        valid: False for a person who was removed or had no usable view.
    """

    kind: Kind
    models: Model
    valid: Bool[Array, " people"]

    def __len__(self) -> int:
        return len(self.valid)

    def __repr__(self) -> str:
        models = eqx.tree_pformat(self.models, width=200)
        return f"<Gallery of {type(self.kind).__name__} models, with people first in {models}>"


def enroll(kind: Kind, views: Face) -> Gallery:
    """A gallery from faces with leading axes (people, views). Padding views have zero weights."""
    if views.features.ndim != 4 or views.weights.shape != views.features.shape[:3]:
        raise ValueError(
            "expected features (people, views, nodes, features) and a weight per node, "
            f"got {views.features.shape} and {views.weights.shape}"
        )
    models = map_blocks(kind.fit, jax.tree.map(as_float, views), size=_PEOPLE_PER_BATCH)
    usable = jnp.sum(views.weights > 0, axis=2) >= fewest_nodes(kind)
    return Gallery(kind, models, usable.any(axis=1))


def _same_kind(first: Kind, second: Kind) -> bool:
    """Values are compared only where they are known, which is outside `jit`."""
    return len({jax.tree.structure(first), jax.tree.structure(second)}) == 1 and all(
        isinstance(a, jax.core.Tracer) or isinstance(b, jax.core.Tracer) or np.array_equal(a, b)
        for a, b in zip(jax.tree.leaves(first), jax.tree.leaves(second), strict=True)
    )


def join(first: Gallery, *others: Gallery) -> Gallery:
    """The people of galleries that were enrolled with the same kind, in order."""
    galleries = (first, *others)
    if not all(_same_kind(first.kind, other.kind) for other in others):
        raise ValueError(
            "the galleries hold different kinds of model, or different bases or priors"
        )
    if len(shapes := {probe_shape(g.kind, g.models) for g in galleries}) > 1:
        raise ValueError(f"the galleries hold features of different shapes: {shapes}")

    def concatenate(*arrays: Array) -> Array:
        # Template galleries can differ in their number of views.
        most = max(x.shape[1] for x in arrays)
        padding = [[(0, 0), (0, most - x.shape[1])] + [(0, 0)] * (x.ndim - 2) for x in arrays]
        return xp.concatenate(list(map(xp.pad, arrays, padding)))

    xp = namespace([g.models for g in galleries])
    models = jax.tree.map(concatenate, *(g.models for g in galleries))
    return Gallery(first.kind, models, xp.concatenate([g.valid for g in galleries]))


def add(gallery: Gallery, views: Face) -> Gallery:
    """Enrol more people after those already there, who are not refitted."""
    return join(gallery, enroll(gallery.kind, views))


def _indices(gallery: Gallery, people: People) -> Array | np.ndarray:
    """Refuse indices that JAX would silently clamp or wrap, where their values are known."""
    given = people if isinstance(people, jax.core.Tracer) else np.asarray(people)
    if given.size and not jnp.issubdtype(given.dtype, jnp.integer):
        raise ValueError(f"expected people's indices, got {given.dtype}; for a mask, use nonzero")
    if isinstance(people, jax.core.Tracer):
        return people
    indices = np.asarray(people, int)
    if (wrong := indices[(indices < 0) | (indices >= len(gallery))]).size:
        raise ValueError(f"no person {wrong[0]} in a gallery of {len(gallery)}")
    return indices


def reserve(gallery: Gallery, capacity: int) -> Gallery:
    """Add empty places up to `capacity`, which `put` then fills without changing any shape."""
    if capacity < len(gallery):
        raise ValueError(f"{len(gallery)} people don't fit in {capacity} places")

    def pad(x: Array) -> Array:
        return namespace(x).pad(x, [(0, capacity - len(x))] + [(0, 0)] * (x.ndim - 1))

    return Gallery(gallery.kind, *jax.tree.map(pad, (gallery.models, gallery.valid)))


def put(gallery: Gallery, people: People, views: Face) -> Gallery:
    """Enrol people at these indices, in place of whoever is there.

    Under `jax.jit(put, donate_argnums=0)` it writes in place, at the new people's cost alone.
    """
    new, places = enroll(gallery.kind, views), _indices(gallery, people).reshape(-1)
    shapes = [[x.shape[1:] for x in each.models] for each in (gallery, new)]
    if len(places) != len(new) or shapes[0] != shapes[1]:
        raise ValueError(f"{len(new)} models of {shapes[1]} don't fit {len(places)} of {shapes[0]}")
    rows = (gallery.models, gallery.valid), (new.models, new.valid)
    return Gallery(
        gallery.kind, *jax.tree.map(lambda x, y: jnp.asarray(x).at[places].set(y), *rows)
    )


def remove(gallery: Gallery, people: People) -> Gallery:
    """Erase the models at these indices. Shapes, and everybody else's index, stay the same."""
    stays = ~jnp.isin(jnp.arange(len(gallery)), jnp.asarray(_indices(gallery, people), int))
    models = jax.tree.map(lambda x: jax.vmap(jnp.where, (0, 0, None))(stays, x, 0), gallery.models)
    return Gallery(gallery.kind, models, gallery.valid & stays)


def select(gallery: Gallery, people: People) -> Gallery:
    """A gallery of only the people at these indices, in that order."""
    rows = _indices(gallery, people).reshape(-1)
    return Gallery(gallery.kind, *jax.tree.map(lambda x: x[rows], (gallery.models, gallery.valid)))
