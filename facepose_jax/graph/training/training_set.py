"""The training set as stacked pyramids, from which a jitted step draws augmented crops."""

from functools import partial

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, UInt8

from facepose_jax.core.placement import Placement
from facepose_jax.core.random import RandomStream
from facepose_jax.core.sampling import Frame, Pyramid, pyramid, sample_pyramid
from facepose_jax.core.trees import map_images
from facepose_jax.graph.fitting import place_at_pose
from facepose_jax.graph.shape import FaceShape
from facepose_jax.graph.training import augment
from facepose_jax.graph.training.hard_negatives import HardNegatives
from facepose_jax.graph.training.portraits import Portrait, to_bytes

FalseFace = tuple[Int[Array, ""], Frame]


class Example(eqx.Module):
    """One portrait as pyramids, with its labels."""

    image: Pyramid
    matte: Pyramid
    placement: Placement
    landmarks: Float[Array, "*batch nodes 2"]


class TrainingSet(eqx.Module):
    """Stacked examples and backgrounds.

    Attributes:
        hard_cases: whether to draw crops as hard as everyday photos; see `train_graph`.
    """

    shape: FaceShape
    faces: Example
    cumulative_share: Float[Array, " faces"]
    backgrounds: Pyramid
    hard_negatives: HardNegatives | None = None
    hard_cases: bool = eqx.field(static=True, default=False)

    def draw(self, stream: RandomStream) -> Example:
        """A random example, drawn in proportion to its share."""
        index = jnp.searchsorted(self.cumulative_share[:-1], stream.uniform())
        return jax.tree.map(lambda x: x[index], self.faces)

    def false_face(self, stream: RandomStream, width: float) -> FalseFace | None:
        """A hard negative's background, and a nearly upright frame in which it is `width` wide."""
        if self.hard_negatives is None:
            return None
        index, spot = self.hard_negatives.draw(stream)
        side = 2 * stream.chance(0.5) - 1
        return index, Frame(spot.centre, spot.size / width, stream.normal(0.15), side)

    def background(
        self,
        stream: RandomStream,
        axes: Float[Array, "2 p"],
        spacing: float,
        absent: Array,
        false_face: FalseFace | None,
    ) -> augment.Patch:
        """A random part of a background, or `false_face` if the face is `absent`."""
        index = stream.index(len(self.backgrounds.pixels))
        view = augment.random_view(stream, self.backgrounds, spacing)
        if false_face is not None:
            index, view = jax.tree.map(partial(jnp.where, absent), false_face, (index, view))
        levels = jax.tree.map(lambda x: x[index], self.backgrounds)
        return sample_pyramid(levels, view, axes, spacing) / 255

    def augmented_crop(
        self,
        stream: RandomStream,
        face: Example,
        frame: Frame,
        *,
        pixels: int,
        span: float,
        most_blur: float,
        absent: Array,
        false_face: FalseFace | None = None,
    ) -> augment.Patch:
        """An augmented crop of `face` through `frame`, or of a background alone if `absent`."""
        axes = augment.cut_axes(stream, pixels, span, frame.to_crop(face.placement.centre))
        spacing = span / pixels
        person, matte = (
            sample_pyramid(x, frame, axes, spacing) / 255 for x in (face.image, face.matte)
        )
        behind = self.background(stream, axes, spacing, absent, false_face)
        image = jnp.where(absent, behind, augment.compose(stream, person, matte, behind))
        return augment.photograph(stream, image, most_blur=most_blur)


def _byte_pyramid(image: UInt8[Array, "height width"]) -> Pyramid:
    return jax.tree.map(to_bytes, pyramid(image.astype(jnp.float32) / 255))


@jax.jit
def training_set(
    shape: FaceShape,
    portraits: Portrait,
    shares: Float[Array, " portraits"],
    backgrounds: UInt8[Array, "backgrounds height width"],
) -> TrainingSet:
    """Build the pyramids and labels once, before training."""

    def prepare(one: Portrait) -> Example:
        placement = place_at_pose(shape, one.landmarks, one.pose)
        return Example(_byte_pyramid(one.image), _byte_pyramid(one.matte), placement, one.landmarks)

    faces, scenes = map_images(prepare, portraits), map_images(_byte_pyramid, backgrounds)
    return TrainingSet(shape, faces, jnp.cumsum(shares) / shares.sum(), scenes)
