"""Training crops as hard as everyday photos: covered, crowded, blurred, badly lit or cut off."""

from dataclasses import replace

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool

from facepose_jax.core.maths import smoothstep
from facepose_jax.core.placement import Placement
from facepose_jax.core.random import RandomStream
from facepose_jax.core.rotations import view_to_pose
from facepose_jax.core.sampling import Frame, crop, crop_axes
from facepose_jax.graph import refiner
from facepose_jax.graph.training import augment, degrade
from facepose_jax.graph.training.augment import Patch
from facepose_jax.graph.training.covers import cover
from facepose_jax.graph.training.portraits import PIXELS
from facepose_jax.graph.training.training_set import Example, FalseFace, TrainingSet


def _layers(face: Example, frame: Frame, pixels: int, span: float) -> tuple[Patch, Patch]:
    """The person and their matte, both zero beyond the portrait."""
    axis = jnp.asarray(crop_axes(pixels, span)[0], frame.step.dtype)
    x, y = frame.place(axis[None], axis[:, None])
    within = (
        smoothstep(
            jnp.maximum(jnp.abs(x - PIXELS / 2), jnp.abs(y - PIXELS / 2)), PIXELS / 2, 0.45 * PIXELS
        )
        / 255
    )
    person, matte = (crop(v, frame, pixels=pixels, span=span) for v in (face.image, face.matte))
    return within * person, within * matte


def _with_bystander(
    stream: RandomStream, examples: TrainingSet, image: Patch, target: Placement
) -> tuple[Patch, Placement]:
    """At times, another head that hides up to half of the `target`. If none, its size is zero."""
    other, shown = examples.draw(stream), stream.chance(0.16)
    size, angle = target.size * stream.log_uniform(0.85, 1.6), stream.uniform(-0.3, jnp.pi + 0.3)
    reach = size * jnp.array([0.6, 0.95]) + target.size * stream.uniform(0.05, 0.6)
    centre = target.centre + reach * jnp.stack([jnp.cos(angle), jnp.sin(angle)])
    step = other.placement.size / size
    frame = Frame(other.placement.centre, step, stream.normal(0.1), 2 * stream.chance(0.5) - 1)
    frame = replace(frame, centre=frame.to_image((len(image) - 1) / 2 - centre))

    def added() -> Patch:
        person, matte = _layers(other, frame, len(image), len(image))
        y, x = jnp.indices(image.shape, image.dtype)
        x, y = (x - centre[0]) / (0.72 * size), (y - centre[1]) / (1.05 * size)
        head = smoothstep(x * x + jnp.minimum(y, 0) ** 2, 1.1, 0.95)
        return head * stream.log_uniform(0.7, 1.5) * person + (1 - head * matte) * image

    return jax.lax.cond(shown > 0, added, lambda: image), Placement(
        target.pose, centre, shown * size
    )


def hard_crop(
    stream: RandomStream,
    examples: TrainingSet,
    face: Example,
    frame: Frame,
    *,
    pixels: int,
    span: float,
    most_blur: float,
    absent: Bool[Array, ""],
    false_face: FalseFace | None,
) -> tuple[Patch, Placement]:
    """As `TrainingSet.augmented_crop`, and a bystander's centre and size in the crop's pixels.

    Crops without a face are degraded in the same ways, or the degradation would give faces away.
    """
    shape, zoom, middle = examples.shape, pixels / span, (pixels - 1) / 2
    truth = refiner.to_crop(shape, frame, face.placement, face.landmarks)
    target = Placement(view_to_pose(truth.view), zoom * truth.centre + middle, zoom * truth.size)
    landmarks = zoom * truth.landmarks + middle
    axes = jnp.asarray(crop_axes(pixels, span), frame.step.dtype)
    behind = examples.background(stream, axes, span / pixels, absent, false_face)

    def composed() -> Patch:
        person, matte = _layers(face, frame, pixels, span)
        backlit = jnp.where(stream.chance(0.08), stream.uniform(0.3, 0.7), 1)
        return augment.compose(stream, backlit * person, matte, behind)

    image, key = jax.lax.cond(absent, lambda: behind, composed), stream.key()
    image = degrade.at_times(
        stream,
        jnp.where(absent, 0.12, 0.25),
        lambda: cover(key, shape, image, target, landmarks, background=behind.T)[0],
        image,
    )
    image = degrade.defocus(stream, image, target.size)
    image, bystander = _with_bystander(stream, examples, image, target)
    image = augment.photograph(
        stream, degrade.hard_light(stream, image), most_blur=0.75 * most_blur
    )
    image = degrade.small_jpeg(stream, image, target.size)
    front = shape.nodes[:, 2:] > -0.15
    low = jnp.min(landmarks, axis=0, where=front, initial=jnp.inf)
    high = jnp.max(landmarks, axis=0, where=front, initial=-jnp.inf)
    return degrade.borders(stream, image, jnp.stack([low, high]), target.size), bystander
