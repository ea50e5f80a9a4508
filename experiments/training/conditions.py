"""What photos of different people may share: covers, lettering, padding, blur and night frames."""

import jax
import jax.numpy as jnp
from jax import Array

from facepose_jax.core.maths import smoothstep
from facepose_jax.core.placement import Placement
from facepose_jax.core.random import RandomStream, smooth_noise
from facepose_jax.core.sampling import blur, pixel_grid, sample
from facepose_jax.graph import FaceShape
from facepose_jax.graph.training import augment
from facepose_jax.graph.training.covers import cover

# Blur in face widths: that of a face 28 pixels wide, and of one 18 wide.
_LEGIBLE, _ILLEGIBLE = 0.018, 0.027


def _axes(stream: RandomStream, image: Array, at: Placement, scatter: float) -> tuple[Array, Array]:
    """Face widths from a point near the face, along axes that are mostly near level."""
    y, x = jnp.indices(image.shape, image.dtype)
    x, y = (
        (v - c) / at.size + stream.normal(scatter) for v, c in zip((x, y), at.centre, strict=True)
    )
    angle = (
        stream.normal(0.1) + stream.index(4) * jnp.pi / 2 + stream.chance(0.3) * stream.normal(1.0)
    )
    return jnp.cos(angle) * x + jnp.sin(angle) * y, jnp.cos(angle) * y - jnp.sin(angle) * x


def _object(
    stream: RandomStream, image: Array, at: Placement, texture: Array
) -> tuple[Array, Array]:
    """Anything else before the face: an oval or a box, plain or textured."""
    x, y = _axes(stream, image, at, 0.25)
    x, y = x / stream.log_uniform(0.08, 0.35), y / stream.log_uniform(0.12, 0.9)
    radius = jnp.where(stream.chance(0.5), jnp.hypot(x, y), jnp.maximum(abs(x), abs(y)))
    opacity = smoothstep(radius, 1.05, 0.95)
    plain = jnp.clip(stream.uniform(-0.2, 1.1), 0, 1)
    fill = texture + jnp.clip(stream.uniform(-1, 1.7), 0, 1) * (plain - texture)
    return image + opacity * (fill - image), opacity


def _strokes(stream: RandomStream, image: Array, at: Placement) -> tuple[Array, Array]:
    """Rows of thin strokes, as of a watermark or a scribble. They spoil each row as a whole."""
    x, y = _axes(stream, image, at, 0.2)
    height = stream.log_uniform(0.08, 0.25)
    period = height * stream.log_uniform(1.5, 6)
    rows = smoothstep(abs(y % period - period / 2), 0.6 * height, 0.45 * height)
    rows *= abs(x) < stream.uniform(0.3, 1.2)
    cells = jnp.stack([x / stream.uniform(0.25, 0.5), y / stream.uniform(0.35, 0.7)], -1) / height
    noise = sample(jax.random.normal(stream.key(), (64, 64)), (cells + 32) % 63)
    ink = rows * smoothstep(abs(noise), stream.uniform(0.25, 0.6), 0.05) * stream.uniform(0.6, 1)
    return image + ink * (stream.chance(0.65) - image), rows


def _shaken(stream: RandomStream, image: Array, at: Placement) -> tuple[Array, Array]:
    """Motion blur, and how far it has made the face illegible."""
    sigma, angle = stream.log_uniform(0.012, 0.07), stream.uniform(0, jnp.pi)
    reach = 3**0.5 * sigma * at.size * jnp.stack([jnp.cos(angle), jnp.sin(angle)])
    grid = pixel_grid(*image.shape)
    copies = [sample(image, grid + step * reach[None, None]) for step in jnp.linspace(-1, 1, 11)]
    useless = smoothstep(sigma, 1.2 * _LEGIBLE, 1.2 * _ILLEGIBLE)
    return sum(copies) / len(copies), jnp.full_like(image, useless)


def _padding(stream: RandomStream, image: Array, at: Placement) -> tuple[Array, Array]:
    """A flat border, as a rule black, from up to three sides."""
    x, y = _axes(stream, image, at, 0.0)
    edges = stream.uniform(0.1, 0.75, 3) + 9 * stream.chance(jnp.array([0, 0.5, 0.5]), 3)
    opacity = ((x > edges[0]) | (-x > edges[1]) | (y > edges[2])).astype(image.dtype)
    return image + opacity * (stream.chance(0.3) * stream.uniform() - image), opacity


def _night(stream: RandomStream, image: Array, at: Placement) -> Array:
    """A lamp on the camera, flat tones and grain."""
    x, y = _axes(stream, image, at, 0.2)
    lit = image ** stream.uniform(0.4, 1.2) * jnp.exp(-stream.uniform(0, 1.2) * (x * x + y * y))
    grain = jax.random.normal(stream.key(), image.shape)
    return jnp.clip(
        stream.log_uniform(0.15, 1.4) * (lit + stream.log_uniform(0.005, 0.07) * grain), 0, 1
    )


def spoiled(
    key: Array, shape: FaceShape, image: Array, at: Placement, landmarks: Array, texture: Array
) -> tuple[Array, Array]:
    """A gray square image under random conditions, and how far each pixel has become useless."""
    stream, clear = RandomStream(key), jnp.zeros_like(image)

    def at_times(share: float, changed: tuple[Array, Array], old: tuple[Array, Array]) -> tuple:
        chosen = stream.chance(share) > 0
        return jnp.where(chosen, changed[0], old[0]), jnp.maximum(chosen * changed[1], old[1])

    covered = cover(stream.key(), shape, image, at, landmarks, background=texture)
    now = at_times(0.45, covered, (image, clear))
    now = at_times(0.15, _object(stream, now[0], at, texture.T), now)
    now = at_times(0.7, (augment.photograph(stream, now[0], most_blur=at.size * 0.012), clear), now)
    sigma = stream.log_uniform(0.008, 0.06)
    grain = stream.log_uniform(0.001, 0.02) * smooth_noise(stream.key(), (24, 24), image.shape)
    blurred = blur(now[0], sigma * at.size) + stream.chance(0.3) * grain
    now = at_times(0.25, (blurred, clear + smoothstep(sigma, _LEGIBLE, _ILLEGIBLE)), now)
    now = at_times(0.08, _shaken(stream, now[0], at), now)
    now = at_times(0.12, (_night(stream, now[0], at), clear), now)
    now = at_times(0.12, _strokes(stream, now[0], at), now)
    return at_times(0.1, _padding(stream, now[0], at), now)
