"""Augmentation of training crops: framing, background, occlusion, light and camera."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.maths import smoothstep
from facepose_jax.core.random import RandomStream, smooth_noise
from facepose_jax.core.sampling import Frame, Pyramid, blur, crop_axes

Patch = Float[Array, "p p"]


def cut_axes(
    stream: RandomStream, pixels: int, span: float, face: Float[Array, "2"]
) -> Float[Array, "2 p"]:
    """A crop's axes, at times clamped as at the border of a tightly cropped photo."""
    cut = stream.chance(0.3) * stream.chance(0.55, 2, 2)
    reach = span * jnp.where(cut > 0, stream.uniform(0.2, 0.45, 2, 2), 1)
    low, high = jnp.minimum(-reach[0], face - 0.1 * span), jnp.maximum(reach[1], face + 0.1 * span)
    return jnp.clip(jnp.asarray(crop_axes(pixels, span), face.dtype), low[:, None], high[:, None])


def random_view(stream: RandomStream, background: Pyramid, spacing: float) -> Frame:
    """A frame on a random part of `background`, at a random scale."""
    height, width = background.shapes[0]
    centre = stream.uniform(0.25, 0.75, 2) * jnp.array([width, height])
    spin = stream.normal(0.15) + stream.index(4) * jnp.pi / 2
    return Frame(centre, stream.log_uniform(1, 3.5) / spacing, spin, 2 * stream.chance(0.5) - 1)


def compose(stream: RandomStream, person: Patch, matte: Patch, behind: Patch) -> Patch:
    """Composite the person on a background that may be plain, at times with an occluding patch."""
    plain = stream.uniform(0.1, 1.0)
    plainness = jnp.clip(stream.uniform(-2.2, 1.4), 0, 1)
    image = stream.log_uniform(0.7, 1.6) * person + (1 - matte) * (
        behind + plainness * (plain - behind)
    )

    x, y = _turned_axes(stream, len(image), 0.4)
    x, y = x / stream.uniform(0.04, 0.2), y / stream.uniform(0.08, 0.4)
    radius = jnp.where(stream.chance(0.5), x * x + y * y, jnp.maximum(x * x, y * y))
    cover = stream.chance(0.25) * smoothstep(radius, 1.1, 0.9)
    thing = behind.T + stream.uniform() * (stream.uniform() - behind.T)
    return image + cover * (thing - image)


def photograph(stream: RandomStream, image: Patch, *, most_blur: float) -> Patch:
    """Uneven light, a shadow, exposure up to clipping, noise, blur and a tone curve."""
    light = stream.uniform(0, 0.35) * smooth_noise(stream.key(), (4, 4), (len(image), len(image)))
    edge, _ = _turned_axes(stream, len(image), 0.2)
    softness = stream.log_uniform(0.02, 0.2)
    light -= stream.chance(0.2) * stream.uniform(0.2, 0.9) * smoothstep(edge, -softness, softness)
    exposure = stream.normal(0.2) + stream.chance(0.12) * stream.uniform(-1.2, 0.8)
    exposure += stream.uniform(0.2, 1) * jnp.log(0.5 / (image.mean() + 0.03))
    image = jnp.minimum(image * jnp.exp(light + exposure), 1)
    sigma = 0.3 + (most_blur - 0.3) * stream.uniform() ** 2.5
    noise = jax.random.uniform(stream.key(), image.shape, image.dtype, -1.7, 1.7)
    image = blur(image + (0.6 + sigma) * stream.log_uniform(0.002, 0.03) * noise, sigma)
    haze = stream.chance(0.25) * stream.uniform(0, 0.25)
    return haze + (1 - haze) * jnp.clip(image, 1e-4, 1) ** stream.log_uniform(0.6, 1.6)


def _turned_axes(stream: RandomStream, pixels: int, reach: float) -> tuple[Patch, Patch]:
    """Coordinates in units of the patch's side, from a random origin and in a random direction."""
    frame = Frame(
        stream.uniform(-reach, reach, 2), jnp.ones(()), stream.uniform(0, 6.283), jnp.ones(())
    )
    x, y = jnp.asarray(crop_axes(pixels, 1), jnp.float32)
    return frame.place(x[None], y[:, None])
