"""The training set as stacked pyramids, from which a jitted step draws augmented crops."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, UInt8

from facepose_jax.core.placement import Placement
from facepose_jax.core.random import Dice
from facepose_jax.core.sampling import Frame, Pyramid, pyramid, sample_pyramid
from facepose_jax.core.trees import map_images
from facepose_jax.graph.fitting import place_at_pose
from facepose_jax.graph.scan import Candidates, Scanner, distinct, scan
from facepose_jax.graph.shape import FaceShape
from facepose_jax.graph.training import augment
from facepose_jax.graph.training.portraits import Portrait, to_bytes

_NEGATIVES_PER_BACKGROUND = 4


class Example(eqx.Module):
    """One portrait as pyramids, with its labels."""

    image: Pyramid
    matte: Pyramid
    placement: Placement
    landmarks: Float[Array, "*batch nodes 2"]


class TrainingSet(eqx.Module):
    """Stacked examples and backgrounds, with each background's hard negatives."""

    shape: FaceShape
    faces: Example
    cumulative_share: Float[Array, " faces"]
    backgrounds: Pyramid
    hard_negatives: Candidates | None

    def draw(self, dice: Dice) -> Example:
        """A random example, drawn in proportion to its share."""
        index = jnp.searchsorted(self.cumulative_share[:-1], dice.uniform())
        return jax.tree.map(lambda x: x[index], self.faces)

    def augmented_crop(
        self,
        dice: Dice,
        face: Example,
        frame: Frame,
        *,
        pixels: int,
        span: float,
        most_blur: float,
        absent: Array,
    ) -> Float[Array, "p p"]:
        """An augmented crop of `face` through `frame`, or of a background alone if `absent`."""
        axes = augment.cut_axes(dice, pixels, span, frame.to_crop(face.placement.centre))
        spacing = span / pixels
        person, matte = (
            sample_pyramid(x, frame, axes, spacing) / 255 for x in (face.image, face.matte)
        )
        index = dice.index(len(self.backgrounds.pixels))
        background = jax.tree.map(lambda x: x[index], self.backgrounds)
        view = augment.random_view(dice, background, spacing)
        if self.hard_negatives is not None:
            which = dice.index(_NEGATIVES_PER_BACKGROUND)
            negative = jax.tree.map(lambda x: x[index, which], self.hard_negatives)
            centre = negative.centre + negative.size * dice.normal(0.06, 2)
            size = negative.size * jnp.exp(dice.normal(0.12))
            hard = Frame(centre, size, dice.normal(0.15), view.side)
            view = jax.tree.map(lambda a, b: jnp.where(absent, a, b), hard, view)
        behind = sample_pyramid(background, view, axes, spacing) / 255
        image = jnp.where(absent, behind, augment.compose(dice, person, matte, behind))
        return augment.photograph(dice, image, most_blur=most_blur)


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
    return TrainingSet(shape, faces, jnp.cumsum(shares) / shares.sum(), scenes, None)


@jax.jit
def mine_hard_negatives(scanner: Scanner, backgrounds: Pyramid) -> Candidates:
    """The scanner's best-scoring false faces, which the later levels must learn to reject."""

    def mistakes(levels: Pyramid) -> Candidates:
        found = scan(scanner, jax.tree.map(lambda x: x.astype(jnp.float32) / 255, levels))
        return distinct(found, _NEGATIVES_PER_BACKGROUND, apart=0.35)

    return map_images(mistakes, backgrounds)
