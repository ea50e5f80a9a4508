"""Texture (UV) mapping, by a spherical projection from a point inside the skull."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from facepose_jax.core.maths import safe_angle, safe_sqrt, unit
from facepose_jax.core.sampling import sample
from facepose_jax.synthetic.head import HeadModel
from facepose_jax.synthetic.raster import blend, rasterize

TEXTURE_SHAPE = (256, 512)
_CENTRE = (0.0, 0.5, 1.5)


def texture_points(rest: Float[Array, "*n 3"]) -> Float[Array, "*n 2"]:
    """The texture pixel of each point on the mean head."""
    x, y, z = (rest[..., i] - _CENTRE[i] for i in range(3))
    across = safe_angle(x, z) / (2 * jnp.pi) + 0.5
    down = 0.5 - safe_angle(y, safe_sqrt(x * x + z * z)) / jnp.pi
    return jnp.stack([across * TEXTURE_SHAPE[1], down * TEXTURE_SHAPE[0]], axis=-1) - 0.5


def unwrap(
    model: HeadModel,
) -> tuple[Int[Array, "rows columns 3"], Float[Array, "rows columns 3"]]:
    """For each texel, the outermost triangle's vertex indices and barycentric coordinates."""
    radius = jnp.linalg.norm(model.mean - jnp.array([_CENTRE]), axis=1, keepdims=True)
    corners = jnp.concatenate([texture_points(model.mean), radius], axis=1)[model.triangles]
    # A triangle across the seam at the back of the head is drawn once at either end.
    columns, across = TEXTURE_SHAPE[1], corners[..., 0]
    split = jnp.ptp(across, axis=1, keepdims=True) > columns / 2
    right = jnp.where(split & (across < columns / 2), across + columns, across)
    copies = jnp.concatenate([corners.at[..., 0].set(x) for x in (right, right - columns)])
    winner, weights = rasterize(copies, TEXTURE_SHAPE)
    # Gaps (the crown, between the lips, below the neck) take the surface above or below them.
    rows = jnp.arange(TEXTURE_SHAPE[0])[:, None]
    above = jax.lax.cummax(jnp.where(winner >= 0, rows, -1), axis=0)
    source = jnp.where(above >= 0, above, jnp.argmax(winner >= 0, axis=0)[None])
    winner = jnp.take_along_axis(winner, source, axis=0)
    weights = jnp.take_along_axis(weights, source[..., None], axis=0)
    return model.triangles[winner % len(model.triangles)], weights


def texture_from_photos(
    model: HeadModel,
    photos: Float[Array, "views height width 3"],
    pixels: Float[Array, "views vertices 2"],
    trust: Float[Array, "views vertices"],
) -> tuple[Float[Array, "rows columns 3"], Float[Array, "rows columns"]]:
    """Build a texture map from photos of one person, as their weighted mean at each texel.

    Args:
        model: the mesh that was fitted to the photos.
        photos: RGB in [0, 1].
        pixels: the (x, y) of each vertex in each photo.
        trust: each photo's weight at each vertex; zero where it does not show the vertex.

    Returns:
        The texture for `Head.texture`, and each texel's total weight. Both are zero at texels that
        no photo shows.
    """
    surface = unwrap(model)

    def view(photo: Array, pixels: Array, trust: Array) -> tuple[Array, Array]:
        return sample(photo, blend(pixels, *surface)), blend(trust[:, None], *surface)

    colours, weights = jax.vmap(view)(photos, pixels, trust)
    weights = jnp.maximum(weights, 0)
    shares = jnp.moveaxis(unit(jnp.moveaxis(jnp.sqrt(weights), 0, -1)), -1, 0) ** 2
    return jnp.sum(colours * shares, axis=0), jnp.sum(weights[..., 0], axis=0)
