"""Procedural people: a random shape, hair style and painted skin from a key."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from facepose_jax.core.maths import smoothstep
from facepose_jax.core.random import RandomStream, smooth_noise
from facepose_jax.synthetic.hair import HairStyle, hairline
from facepose_jax.synthetic.head import Head, HeadModel
from facepose_jax.synthetic.raster import blend
from facepose_jax.synthetic.texture import TEXTURE_SHAPE, unwrap

_SKIN_TONES = ((0.27, 0.17, 0.13), (0.56, 0.38, 0.27), (0.80, 0.61, 0.49), (0.93, 0.77, 0.69))
_HAIR_TONES = ((0.05, 0.045, 0.045), (0.11, 0.08, 0.07), (0.27, 0.18, 0.12), (0.68, 0.54, 0.36))
_IRIS_TONES = ((0.10, 0.06, 0.04), (0.22, 0.13, 0.07), (0.30, 0.32, 0.20), (0.30, 0.42, 0.52))

Texture = Float[Array, "rows columns 3"]


def _interpolate_palette(
    palette: tuple[tuple[float, ...], ...], position: Array
) -> Float[Array, "3"]:
    steps = jnp.linspace(0, 1, len(palette))
    return jax.vmap(lambda channel: jnp.interp(position, steps, channel), 1)(jnp.array(palette))


def _paint(texture: Texture, colour: Float[Array, "3"], cover: Array) -> Texture:
    return texture + jnp.clip(cover, 0, 1)[..., None] * (colour[None, None] - texture)


def _gaussian_blob(x: Array, y: Array, centre: tuple, radii: tuple) -> Array:
    return jnp.exp(-(((x - centre[0]) / radii[0]) ** 2) - ((y - centre[1]) / radii[1]) ** 2)


def _skin(stream: RandomStream, rest: Texture, skin: Float[Array, "3"]) -> Texture:
    """The skin's albedo: blotches, moles, lips, and ambient occlusion in the creases."""
    x, y, z = jnp.abs(rest[..., 0]), rest[..., 1], rest[..., 2]
    front = smoothstep(z, 6, 8)
    shade = 0.035 * smooth_noise(stream.key(), (16, 32), TEXTURE_SHAPE)
    shade += stream.uniform(0.01, 0.04) * smooth_noise(stream.key(), (56, 112), TEXTURE_SHAPE)
    shade -= 0.5 * smoothstep(smooth_noise(stream.key(), (80, 160), TEXTURE_SHAPE), 2.4, 3.2)
    lid = jnp.hypot((x - 3.15) / 1.5, (y - 3.4) / 0.58)
    fold = x - 1.9 - 0.45 * (0.2 - y)
    creases = (
        stream.uniform(0.1, 0.4) * _gaussian_blob(x, y, (2.8, 3.7), (1.9, 1.15))
        + stream.uniform(0.5, 1.4)
        * smoothstep(lid, 1.25, 0.95)
        * (0.3 + 0.7 * smoothstep(y, 3.2, 3.6))
        + stream.uniform(0, 0.35)
        * _gaussian_blob(x, y + 0.17 * (x - 3.1) ** 2, (3.1, 4.45), (1.5, 0.1))
        + stream.uniform(0, 0.2)
        * _gaussian_blob(x, y - 0.2 * (x - 3.2) ** 2, (3.0, 2.1), (1.3, 0.25))
        + stream.uniform(0, 0.22) * _gaussian_blob(fold, y, (0, -1.6), (0.22, 1.6))
        + 1.3 * _gaussian_blob(x, y, (0.8, -0.72), (0.42, 0.2))
        + 1.0
        * _gaussian_blob(x, y + 0.025 * x**2, (0, -3.35), (2.6, 0.09))
        * smoothstep(x, 2.9, 2.4)
    )
    shade -= front * creases + 0.6 * _gaussian_blob(z, y, (0.7, 0.9), (0.7, 0.9)) * smoothstep(
        x, 6, 6.5
    )
    shade -= 0.22 * _gaussian_blob(z, y, (4.0, -9), (4.0, 2.0))
    texture = jnp.broadcast_to(skin, (*TEXTURE_SHAPE, 3))
    blush = stream.uniform(0, 0.5) * _gaussian_blob(x, y, (4.2, 0), (2.0, 2.0)) * front
    texture = _paint(texture, skin * jnp.array([1.0, 0.8, 0.8]), blush)
    bow = jnp.where(y > -3.4, 0.12 * jnp.exp(-((x / 0.35) ** 2)), 0)
    half_height = stream.uniform(0.75, 1.1) - bow
    lips = (x / 2.6) ** 1.7 + (jnp.abs(y + 3.45) / half_height) ** 1.7
    lip_colour = skin * jnp.array([0.92, 0.66, 0.7]) * stream.uniform(0.75, 1.1)
    texture = _paint(texture, lip_colour, front * smoothstep(lips, 1.15, 0.8))
    return texture * jnp.exp(shade)[..., None]


def _hair(
    stream: RandomStream, texture: Texture, rest: Texture, colour: Array, style: HairStyle
) -> Texture:
    """The brows, a beard on some, and the scalp."""
    x, y, z = jnp.abs(rest[..., 0]), rest[..., 1], rest[..., 2]
    grain = smooth_noise(stream.key(), (128, 400), TEXTURE_SHAPE)
    arch = (
        stream.uniform(5.3, 6.1) - stream.uniform(0.03, 0.13) * (x - stream.uniform(2.8, 3.9)) ** 2
    )
    thickness = stream.uniform(0.25, 0.6) * (1.15 - 0.6 * smoothstep(x, 2.5, 6))
    inner = stream.uniform(0.5, 1.2)
    brow = smoothstep(jnp.abs(y - arch) / thickness, 1.3, 0.5) * smoothstep(x, inner, inner + 0.7)
    brow *= smoothstep(x, 6.2, 5.2) * (z > 5).astype(z.dtype) * stream.uniform(0.5, 1.0)
    texture = _paint(texture, colour * 0.7, brow * (1 + 0.2 * grain))

    cheek_line = stream.uniform(-3.6, -2) + 4.5 * smoothstep(x, 3.5, 7.5)
    jaw = (
        smoothstep(y - cheek_line, 0.6, -0.9)
        * smoothstep(y, -10.5, -8.5)
        * smoothstep(z + 0.2 * y, 1.8, 2.8)
    )
    jaw *= jnp.maximum(stream.chance(0.75), smoothstep(x, 3.6, 2.4))
    moustache = smoothstep(jnp.hypot(x / 3.0, (y + 1.95 + 0.13 * x**2) / 0.7), 1.2, 0.7) * (
        z > 8
    ).astype(z.dtype)
    clear_of_lips = smoothstep(jnp.hypot(x / 2.6, (y + 3.55) / 1.0), 0.9, 1.25)
    beard = (
        jnp.maximum(jaw, moustache) * clear_of_lips * stream.chance(0.35) * stream.uniform(0.15, 1)
    )
    texture = _paint(texture, colour, beard * (1 + 0.25 * grain))

    scalp = smoothstep(y - hairline(style, jnp.arctan2(x, z - 1)) + 0.2 * grain, -0.4, 0.5)
    return _paint(
        texture, colour, scalp * smoothstep(style.volume, -0.02, 0.1) * (0.95 + 0.08 * grain)
    )


def _eyes(
    stream: RandomStream, texture: Texture, rest: Texture, eyeball: Array, tone: Array
) -> Texture:
    x, y = rest[..., 0], rest[..., 1]
    radius = jnp.hypot(jnp.abs(x - stream.normal(0.15)) - 3.17, y - 3.6)
    white = stream.uniform(0.5, 0.8) * (1 - 0.45 * smoothstep(y, 3.5, 4.0))
    eye = white[..., None] * jnp.array([[[1.0, 0.95, 0.92]]])
    eye = _paint(
        eye,
        _interpolate_palette(_IRIS_TONES, tone * stream.uniform()),
        smoothstep(radius, 0.66, 0.54),
    )
    eye = _paint(eye, jnp.full(3, 0.02), smoothstep(radius, 0.28, 0.16))
    return texture + eyeball * (eye - texture)


def random_head(model: HeadModel, key: PRNGKeyArray) -> Head:
    """Generate a synthetic identity: a head shape, a procedural skin texture and a hair style.

    Args:
        model: the morphable model, such as `default_head_model()`.
        key: the same key always gives the same person.

    Returns:
        A head for `render` or `random_photo`.
    """
    stream = RandomStream(key)
    surface = unwrap(model)
    rest = blend(model.mean, *surface)
    eyeball = blend(model.eyeball[:, None].astype(rest.dtype), *surface)
    tone = stream.uniform() ** 0.75
    skin = _interpolate_palette(_SKIN_TONES, tone) * jnp.exp(stream.normal(0.015, 3))
    hair = _interpolate_palette(_HAIR_TONES, stream.uniform() * smoothstep(tone, 0.1, 0.8))
    hair += stream.chance(0.12) * stream.uniform(0.3, 1.0) * (0.7 - hair)
    style = stream.uniform(0, 1, 8)
    texture = _hair(stream, _skin(stream, rest, skin), rest, hair, HairStyle(*style))
    texture = _eyes(stream, texture, rest, eyeball, tone)
    return Head(stream.normal(1.0, len(model.identity)), jnp.clip(texture, 0, 1), hair, style)
