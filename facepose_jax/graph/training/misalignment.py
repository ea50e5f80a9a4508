"""Random errors in where a training crop is taken: small for a face, large for a negative."""

import jax.numpy as jnp
from jaxtyping import Array, Bool

from facepose_jax.core.placement import Placement
from facepose_jax.core.random import RandomStream
from facepose_jax.core.rotations import pose_to_view
from facepose_jax.graph.training.training_set import Example, TrainingSet


def one_of(stream: RandomStream, *shares: float) -> Bool[Array, " kinds"]:
    """At most one of several kinds of example, each as often as its share."""
    bounds, drawn = jnp.cumsum(jnp.array([0, *shares])), stream.uniform()
    return (bounds[:-1] <= drawn) & (drawn < bounds[1:])


def disturbed(
    stream: RandomStream, truth: Placement, amount: Array, negative: Array
) -> tuple[Array, Array]:
    """A centre and size near the truth or, for a negative, on the wrong part of the person."""
    centre, zoom = stream.normal(0.1 * amount, 2), stream.normal(0.15 * amount)
    angle, far = stream.uniform(0, 2 * jnp.pi), stream.uniform(0.65, 1.1)
    stray = far * jnp.stack([jnp.cos(angle), jnp.sin(angle)])
    part = stream.chance(0.4)
    centre = jnp.where(negative, stray * (1 - part * stream.uniform()), centre)
    zoom = jnp.where(
        negative, jnp.where(part, stream.uniform(-1.2, -0.8), stream.uniform(-0.8, 0.1)), zoom
    )
    return truth.centre + truth.size * centre, truth.size * jnp.exp(zoom)


def misaligned(
    stream: RandomStream, examples: TrainingSet, face: Example, amount: Array, negative: Array
) -> tuple[Array, Array]:
    """As `disturbed`. Hard cases are at times further off, or an ear, or far too wide a view."""
    if not examples.hard_cases:
        return disturbed(stream, face.placement, amount, negative)
    truth, shape = face.placement, examples.shape
    centre, size = disturbed(
        stream, truth, amount * jnp.where(stream.chance(0.15), 1.6, 1), negative
    )
    ear, wide = (negative & kind for kind in one_of(stream, 0.22, 0.22))
    rearward = (
        shape.visibility(pose_to_view(truth.pose))
        * -shape.nodes[:, 2]
        * stream.uniform(0.5, 1, len(shape.nodes))
    )
    on_ear = face.landmarks[jnp.argmax(rearward)] + truth.size * stream.normal(0.04, 2)
    around = truth.centre + truth.size * stream.normal(0.25, 2)
    centre = jnp.where(ear, on_ear, jnp.where(wide, around, centre))
    zoom = jnp.where(ear, stream.uniform(-1.3, -0.8), stream.uniform(0.8, 1.4))
    return centre, jnp.where(ear | wide, truth.size * jnp.exp(zoom), size)


def frame_spin(stream: RandomStream, examples: TrainingSet, face: Example) -> Array:
    """A small turn or, for some hard cases, one that leaves the head leaning by 20° to 54°."""
    lean = (2 * stream.chance(0.5) - 1) * stream.uniform(0.35, 0.95)
    leaning = pose_to_view(face.placement.pose)[2] + lean
    return jnp.where(stream.chance(0.2 * examples.hard_cases), leaning, stream.normal(0.12))


def turned_over(stream: RandomStream, least: float) -> Array:
    """An angle of at least `least` either way, half of the time close to upside down."""
    anywhere = stream.uniform(least, 2 * jnp.pi - least)
    return jnp.where(stream.chance(0.5), anywhere, jnp.pi + stream.normal(0.25))
