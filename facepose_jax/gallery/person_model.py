"""The interface of a person model."""

import abc
import math
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import jax
from jaxtyping import Array, Float

from facepose_jax.core.face import Face
from facepose_jax.core.fingerprints import fingerprint_of

VALUES_PER_BLOCK = 2**23


class FirstPass(NamedTuple):
    """A cheap, approximate search that shortlists people for `PersonModel.compare`.

    Attributes:
        codes: a pytree of arrays with people along their first axis.
        estimate: gives a score for each person from some of `codes` and one probe. It should be a
            matrix product, since it is called on very many people at a time.
        shortlist: how many people to score in full.
    """

    codes: Any
    estimate: Callable[[Any, Face], Float[Array, " people"]]
    shortlist: int


def values_per_person(models: Any) -> int:
    """The size of one person's part of the largest of stacked arrays."""
    return max(math.prod(x.shape[1:]) for x in jax.tree.leaves(models))


class PersonModel(eqx.Module):
    """How one person is modelled from their views, and how a probe is scored against that model.

    Subclass it and write `fit` and `compare`, both traceable by JAX. Galleries then stack, search,
    shard and save the models. The other members have defaults that suit most models.

    Attributes:
        keeps_views: whether the shapes that `fit` returns depend on the number of views. Such
            arrays are padded with zeros to the largest in the gallery.

    Examples:
        >>> class Mean(fp.gallery.PersonModel):
        ...     def fit(self, views):
        ...         weights = views.weights[..., None]
        ...         return {"mean": (weights * views.features).sum(0) / (weights.sum(0) + 1e-9)}
        ...
        ...     def compare(self, models, probe):
        ...         return -jnp.sum((models["mean"] - probe.features[None]) ** 2, axis=(1, 2))
        >>> features = jnp.eye(2).reshape(2, 1, 1, 2)  # one view of one node a person
        >>> views = fp.Face(features, jnp.zeros((2, 1, 2)), jnp.ones((2, 1, 1)))
        >>> people = fp.gallery.enroll(Mean(), views)
        >>> int(fp.gallery.score(people, fp.core.take(views, (1, 0))).argmax())
        1
    """

    keeps_views: ClassVar[bool] = False

    @abc.abstractmethod
    def fit(self, views: Face) -> Any:
        """Fit one person's model.

        Args:
            views: their faces, stacked along a first axis. Views whose weights are all zero are
                padding, and must not count.

        Returns:
            Named arrays, such as a dictionary or a `NamedTuple`.
        """

    @abc.abstractmethod
    def compare(self, models: Any, probe: Face) -> Float[Array, " people"]:
        """Score one probe against many people.

        Args:
            models: results of `fit`, with people along the first axis of every array. Empty places
                hold zeros; their scores are ignored.
            probe: one face.

        Returns:
            A score for each person. Higher is a better match, and NaN counts as no score.
        """

    @property
    def fingerprint(self) -> str:
        """Changes when the scores would. By default, a hash of the class's name and its fields."""
        return fingerprint_of(self)

    @property
    def fewest_nodes(self) -> int:
        """How many nodes with weight a view needs, to be of any use."""
        return 1

    def probe_shape(self, models: Any) -> tuple[int, int] | None:
        """The (nodes, features) that a probe of stacked `models` must have, or None for any."""
        return None

    def block_size(self, models: Any, probes: int) -> int:
        """How many of the stacked `models` to compare with this many `probes` at a time.

        The default bounds the memory even if `compare` builds an array for each pair.
        """
        return max(1, VALUES_PER_BLOCK // max(1, probes * values_per_person(models)))

    def first_pass(self, models: Any) -> FirstPass | None:
        """How `top_k` may shortlist among stacked `models`, or None to score everybody.

        With a first pass, `compare` must also take one person's model, without the first axis.
        """
        return None
