"""Hair: where it grows, and a shell that gives it volume."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from facepose_jax.core.maths import smoothstep
from facepose_jax.core.random import smooth_noise
from facepose_jax.synthetic.head import Head, HeadModel, Mesh
from facepose_jax.synthetic.sheets import sheet

_ROWS, _COLUMNS = 16, 121
_SKULL_CENTRE, _SKULL_RADII = (0.0, 4.5, 1.0), (8.0, 10.1, 10.0)


class HairStyle(NamedTuple):
    """The entries of `Head.hair_style`, each from 0 to 1."""

    volume: Array
    length: Array
    fringe: Array
    parting: Array
    curl: Array
    hairline: Array
    over_ears: Array
    strands: Array


def hairline(style: HairStyle, azimuth: Float[Array, "*n"]) -> Float[Array, "*n"]:
    """The hairline's height in centimetres, at each azimuth in radians from the nose."""
    top = 10.0 + 2.2 * style.hairline
    angles = jnp.radians(jnp.array([0.0, 35, 52, 66, 76, 84, 100, 112, 135, 180]))
    heights = jnp.array([top, top + 0.3, 8.6, 5.5, 1.5, 4.2, 4.6, 2.0, -2.5, -4.0])
    return jnp.interp(jnp.abs(azimuth), angles, heights)


def hair_mesh(model: HeadModel, head: Head, vertices: Float[Array, "vertices 3"]) -> Mesh:
    """The hair as a shell from the crown down to its ends, around the skull in `vertices`."""
    style = HairStyle(*head.hair_style)
    seed: PRNGKeyArray = jax.random.key((style.strands * 1e6).astype(jnp.int32))
    lumps, ends, strands, waves = jax.random.split(seed, 4)
    azimuth = jnp.linspace(-jnp.pi, jnp.pi, _COLUMNS)[None]
    around = jnp.abs(azimuth)

    curtain_from = jnp.radians(112 - 52 * style.over_ears)
    curtain = smoothstep(around, curtain_from - 0.15, curtain_from + 0.1) * smoothstep(
        style.length, 0.5, 0.6
    )
    hem = hairline(style, azimuth) + 0.3
    fringe = smoothstep(style.fringe, 0.55, 1.0) * (1 + (2 * style.parting - 1) * jnp.sin(azimuth))
    hem = jnp.minimum(hem, jnp.maximum(hem - 5.5 * fringe, 5.0))
    hem += curtain * (20 - 38 * style.length - hem)
    hem += (0.1 + 0.5 * fringe + curtain) * smooth_noise(ends, (1, 60), (1, _COLUMNS))

    # A strand follows the skull down to its widest ring and hangs from there.
    (_, ring, _), (_, crown, _) = _SKULL_CENTRE, _SKULL_RADII
    arc = jnp.arccos(jnp.clip((hem - ring) / crown, 0, 1)) + jnp.maximum(ring - hem, 0) / crown
    along = jnp.linspace(0, 1, _ROWS)[:, None]
    polar, hang = jnp.minimum(along * arc, jnp.pi / 2), jnp.maximum(along * arc - jnp.pi / 2, 0)
    bumps = smooth_noise(lumps, (8, 30), (_ROWS, _COLUMNS)) * smoothstep(polar, 0, 0.4)
    volume = 2.6 * style.volume**1.5 * (1 + (0.05 + 0.3 * style.curl**2) * bumps)
    taper = 1 - smoothstep(along, 0.65, 1.0) * (1 - 0.8 * curtain)
    lift = (volume + 0.35) * taper + 0.15 * fringe + 0.9 * curtain * smoothstep(polar, 1.0, 1.5)
    lift -= 2.2 * hang * (1 - curtain) + 3 * smoothstep(style.volume, 0.1, 0.08)
    direction = [
        jnp.sin(polar) * jnp.sin(azimuth),
        jnp.cos(polar) * jnp.ones_like(azimuth),
        jnp.sin(polar) * jnp.cos(azimuth),
    ]
    points = jnp.stack(
        [
            c + (r + lift) * d
            for c, r, d in zip(_SKULL_CENTRE, _SKULL_RADII, direction, strict=True)
        ],
        axis=-1,
    )
    points = points.at[..., 1].add(-hang * crown)
    # A shaved head has no shell: it shrinks to a point inside the skull.
    points = jnp.where(style.volume < 0.08, 0, _follow_skull(points, model.mean, vertices))

    shape = (_ROWS, _COLUMNS)
    shade = 0.22 * smooth_noise(strands, (4, _COLUMNS), shape)
    shade += (0.1 + 0.3 * style.curl) * smooth_noise(waves, (_ROWS, 70), shape)
    return sheet(points, head.hair_colour[None, None] * jnp.exp(shade)[..., None])


def _follow_skull(points: Array, mean: Array, vertices: Array) -> Array:
    """Map points from the mean skull to this person's, by a scale and shift along each axis."""
    skull = (mean[:, 1:2] > 6.0).astype(mean.dtype)
    old, new = (jnp.sum(skull * v, axis=0, keepdims=True) / skull.sum() for v in (mean, vertices))
    stretch = jnp.sum(skull * (mean - old) * (vertices - new), axis=0, keepdims=True)
    stretch /= jnp.sum(skull * (mean - old) ** 2, axis=0, keepdims=True)
    return (points - old[None]) * stretch[None] + new[None]
