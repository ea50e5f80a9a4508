"""A gallery spread over the devices of a mesh, on one host or many."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, Int

from facepose_jax.core.face import Face
from facepose_jax.gallery.people import Gallery

_EVERYWHERE = PartitionSpec()


class ShardedGallery(eqx.Module):
    """A gallery for `score` and `top_k`, of which each device holds a contiguous part.

    Attributes:
        gallery: padded with empty places to a multiple of the devices.
        mesh: the devices. Each gets the whole answer.
        people: the gallery's length without that padding.
    """

    gallery: Gallery
    mesh: Mesh = eqx.field(static=True)
    people: int = eqx.field(static=True)

    def __len__(self) -> int:
        return self.people

    def on_each(self, local: Callable[[Gallery, Face], Any], probes: Face) -> Any:
        """`local`'s results on each device's people, side by side along their last axis."""
        axes = self.mesh.axis_names

        def run(kind: Any, rows: tuple, probes: Face) -> Any:
            results = local(Gallery(kind, *rows), probes)
            return jax.tree.map(lambda x: jax.lax.all_gather(x, axes, axis=-1, tiled=True), results)

        specs = _EVERYWHERE, PartitionSpec(axes), _EVERYWHERE
        return jax.shard_map(
            run, mesh=self.mesh, in_specs=specs, out_specs=_EVERYWHERE, check_vma=False
        )(self.gallery.kind, (self.gallery.models, self.gallery.valid), probes)

    def first_here(self) -> Int[Array, ""]:
        """Within `on_each`, the index of this device's first person."""
        return jax.lax.axis_index(self.mesh.axis_names) * (len(self.gallery) // self.mesh.size)


def spread_rows(
    mesh: Mesh, shape: tuple[int, ...], rows: Callable[[int, int], np.ndarray]
) -> Array:
    """An array over the mesh, of which each process asks `rows(start, stop)` for its own alone."""
    length = -(-max(shape[0], 1) // mesh.size) * mesh.size

    def own(index: Any) -> np.ndarray:
        return rows(*index[0].indices(length)[:2])

    return jax.make_array_from_callback(
        (length, *shape[1:]), NamedSharding(mesh, PartitionSpec(mesh.axis_names)), own
    )


def replicate(mesh: Mesh, tree: Any) -> Any:
    """A copy on every device of what every process holds."""
    everywhere = NamedSharding(mesh, _EVERYWHERE)
    return jax.tree.map(
        lambda x: jax.make_array_from_callback(x.shape, everywhere, x.__getitem__),
        jax.device_get(tree),
    )


def shard(gallery: Gallery, mesh: Mesh) -> ShardedGallery:
    """Spread a gallery's people over several devices.

    Args:
        gallery: the people. Their number need not divide by that of the devices.
        mesh: the devices. All its axes are used.

    Returns:
        A gallery that `score` and `top_k` take as they do the original.
    """

    def spread(array: np.ndarray) -> Array:
        def rows(start: int, stop: int) -> np.ndarray:
            own = array[start:stop]
            return np.pad(own, [(0, stop - start - len(own))] + [(0, 0)] * (own.ndim - 1))

        return spread_rows(mesh, array.shape, rows)

    rows = jax.tree.map(spread, jax.device_get((gallery.models, gallery.valid)))
    return ShardedGallery(Gallery(replicate(mesh, gallery.kind), *rows), mesh, len(gallery))
