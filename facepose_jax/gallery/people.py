"""A gallery, and changing who is in it."""

from collections.abc import Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from facepose_jax.core.face import Face
from facepose_jax.core.maths import as_float
from facepose_jax.core.shapes import check_shape
from facepose_jax.core.trees import map_blocks, namespace
from facepose_jax.gallery.person_model import PersonModel

People = Int[Array | np.ndarray, "..."] | Sequence[int] | int
_PEOPLE_PER_BATCH = 32


class Gallery(eqx.Module):
    """Stacked person models. A person is known by their index; names are the caller's to keep.

    Attributes:
        kind: how people are modelled and compared.
        models: what `kind.fit` gives, with people along the first axis of every array.
        valid: False for a person who was removed or had no usable view.
    """

    kind: PersonModel
    models: Any
    valid: Bool[Array, " people"]

    def __len__(self) -> int:
        return len(self.valid)

    def __repr__(self) -> str:
        models = eqx.tree_pformat(self.models, width=200)
        return f"<Gallery of {type(self.kind).__name__} models, with people first in {models}>"


def enroll(kind: PersonModel, views: Face) -> Gallery:
    """Fit a model of each person, and stack them as a gallery.

    Args:
        kind: the person model, such as `Implicit`, `Adapted` or `Templates`.
        views: faces with leading axes (people, views). Pad people who have fewer views with zero
            weights.

    Returns:
        The people in the order of `views`. Anybody without a usable view is an empty place.

    Examples:
        >>> views = fp.Face(jnp.ones((5, 3, 6, 8)), jnp.zeros((5, 3, 2)), jnp.ones((5, 3, 6)))
        >>> people = fp.gallery.enroll(fp.gallery.Implicit(fp.implicit.LinearBasis(2)), views)
        >>> len(people), people.models.coefficients.shape
        (5, (5, 6, 5, 8))
    """
    if not isinstance(kind, PersonModel):
        raise TypeError(f"a person model subclasses `gallery.PersonModel`; got {type(kind)}")
    check_shape("features (people, views, nodes, features)", views.features, (None,) * 4)
    check_shape("the views' weights", views.weights, views.features.shape[:3])
    models = map_blocks(kind.fit, jax.tree.map(as_float, views), size=_PEOPLE_PER_BATCH)
    usable = jnp.sum(views.weights > 0, axis=2) >= kind.fewest_nodes
    return Gallery(kind, models, usable.any(axis=1))


def _same_kind(first: PersonModel, second: PersonModel) -> bool:
    """Values are compared only where they are known, which is outside `jit`."""
    return len({jax.tree.structure(first), jax.tree.structure(second)}) == 1 and all(
        isinstance(a, jax.core.Tracer) or isinstance(b, jax.core.Tracer) or np.array_equal(a, b)
        for a, b in zip(jax.tree.leaves(first), jax.tree.leaves(second), strict=True)
    )


def join(first: Gallery, *others: Gallery) -> Gallery:
    """Put several galleries' people into one.

    Args:
        first: a gallery.
        others: galleries that were enrolled with the same person model and features.

    Returns:
        A gallery of all their people, in order.
    """
    galleries = (first, *others)
    if not all(_same_kind(first.kind, other.kind) for other in others):
        raise ValueError(
            "the galleries hold different kinds of model, or different bases or priors"
        )
    if len(shapes := {g.kind.probe_shape(g.models) for g in galleries}) > 1:
        raise ValueError(f"the galleries hold features of different shapes: {shapes}")

    def concatenate(*arrays: Array) -> Array:
        shapes = np.array([(0, *x.shape[1:]) for x in arrays])
        missing = (shapes.max(axis=0) - shapes).tolist()
        if np.any(missing) and not first.kind.keeps_views:
            raise ValueError(
                f"the galleries hold models of different shapes: {[x.shape[1:] for x in arrays]}; "
                "if these depend on the number of views, set `keeps_views = True` in the class"
            )
        padding = [[(0, length) for length in lengths] for lengths in missing]
        return xp.concatenate(list(map(xp.pad, arrays, padding)))

    xp = namespace([g.models for g in galleries])
    models = jax.tree.map(concatenate, *(g.models for g in galleries))
    return Gallery(first.kind, models, xp.concatenate([g.valid for g in galleries]))


def add(gallery: Gallery, views: Face) -> Gallery:
    """Enrol more people, without refitting those already there.

    Args:
        gallery: the people so far.
        views: the new people's faces, as for `enroll`.

    Returns:
        A longer gallery, with the new people last.
    """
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
    """Add empty places, which `put` can then fill without changing any shape.

    Args:
        gallery: the people so far.
        capacity: the length to reach. It is static under `jit`.

    Returns:
        The same people, followed by empty places.
    """
    if capacity < len(gallery):
        raise ValueError(f"{len(gallery)} people don't fit in {capacity} places")

    def pad(x: Array) -> Array:
        return namespace(x).pad(x, [(0, capacity - len(x))] + [(0, 0)] * (x.ndim - 1))

    return Gallery(gallery.kind, *jax.tree.map(pad, (gallery.models, gallery.valid)))


def put(gallery: Gallery, people: People, views: Face) -> Gallery:
    """Enrol people at given indices, in place of whoever is there.

    Under `jax.jit(put, donate_argnums=0)` it writes in place, at the new people's cost alone.

    Args:
        gallery: the people so far.
        people: an index for each new person.
        views: their faces, as for `enroll`.

    Returns:
        A gallery of the same shapes.
    """
    new, places = enroll(gallery.kind, views), _indices(gallery, people).reshape(-1)
    shapes = [[x.shape[1:] for x in jax.tree.leaves(each.models)] for each in (gallery, new)]
    if len(places) != len(new) or shapes[0] != shapes[1]:
        raise ValueError(f"{len(new)} models of {shapes[1]} don't fit {len(places)} of {shapes[0]}")
    rows = (gallery.models, gallery.valid), (new.models, new.valid)
    return Gallery(
        gallery.kind, *jax.tree.map(lambda x, y: jnp.asarray(x).at[places].set(y), *rows)
    )


def remove(gallery: Gallery, people: People) -> Gallery:
    """Erase people's models.

    Args:
        gallery: the people so far.
        people: the index, or indices, to erase.

    Returns:
        A gallery of the same shapes, with zeros in their places. Nobody else's index changes.
    """
    stays = ~jnp.isin(jnp.arange(len(gallery)), jnp.asarray(_indices(gallery, people), int))
    models = jax.tree.map(lambda x: jax.vmap(jnp.where, (0, 0, None))(stays, x, 0), gallery.models)
    return Gallery(gallery.kind, models, gallery.valid & stays)


def select(gallery: Gallery, people: People) -> Gallery:
    """Keep only some people.

    Args:
        gallery: the people to choose from.
        people: their indices, which may repeat.

    Returns:
        A gallery of those people, in that order.
    """
    rows = _indices(gallery, people).reshape(-1)
    return Gallery(gallery.kind, *jax.tree.map(lambda x: x[rows], (gallery.models, gallery.valid)))
