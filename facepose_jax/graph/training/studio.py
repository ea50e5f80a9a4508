"""The training material in the form that a jitted step draws from."""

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

_DECOYS_PER_BACKGROUND = 4


class Sitter(eqx.Module):
    """One portrait as pyramids, with its labels."""

    image: Pyramid
    matte: Pyramid
    placement: Placement
    landmarks: Float[Array, "*batch nodes 2"]


class Studio(eqx.Module):
    """Stacked sitters and backgrounds, and the spots of each background most like a face."""

    shape: FaceShape
    sitters: Sitter
    cumulative_share: Float[Array, " sitters"]
    backgrounds: Pyramid
    decoys: Candidates | None

    def sitter(self, dice: Dice) -> Sitter:
        """A random sitter, each as often as its share."""
        index = jnp.searchsorted(self.cumulative_share[:-1], dice.uniform())
        return jax.tree.map(lambda x: x[index], self.sitters)

    def shoot(
        self,
        dice: Dice,
        sitter: Sitter,
        frame: Frame,
        *,
        pixels: int,
        span: float,
        most_blur: float,
        absent: Array,
    ) -> Float[Array, "p p"]:
        """A photo of `sitter` through `frame`, or of a background alone if `absent`."""
        axes = augment.cut_axes(dice, pixels, span, frame.to_crop(sitter.placement.centre))
        spacing = span / pixels
        person, matte = (
            sample_pyramid(x, frame, axes, spacing) / 255 for x in (sitter.image, sitter.matte)
        )
        index = dice.index(len(self.backgrounds.pixels))
        background = jax.tree.map(lambda x: x[index], self.backgrounds)
        view = augment.random_view(dice, background, spacing)
        if self.decoys is not None:
            which = dice.index(_DECOYS_PER_BACKGROUND)
            decoy = jax.tree.map(lambda x: x[index, which], self.decoys)
            centre = decoy.centre + decoy.size * dice.normal(0.06, 2)
            size = decoy.size * jnp.exp(dice.normal(0.12))
            tempting = Frame(centre, size, dice.normal(0.15), view.side)
            view = jax.tree.map(lambda a, b: jnp.where(absent, a, b), tempting, view)
        behind = sample_pyramid(background, view, axes, spacing) / 255
        image = jnp.where(absent, behind, augment.compose(dice, person, matte, behind))
        return augment.photograph(dice, image, most_blur=most_blur)


def _byte_pyramid(image: UInt8[Array, "height width"]) -> Pyramid:
    return jax.tree.map(to_bytes, pyramid(image.astype(jnp.float32) / 255))


@jax.jit
def set_up(
    shape: FaceShape,
    portraits: Portrait,
    shares: Float[Array, " portraits"],
    backgrounds: UInt8[Array, "backgrounds height width"],
) -> Studio:
    """Build the pyramids and labels once, before training."""

    def seat(one: Portrait) -> Sitter:
        placement = place_at_pose(shape, one.landmarks, one.pose)
        return Sitter(_byte_pyramid(one.image), _byte_pyramid(one.matte), placement, one.landmarks)

    sitters, walls = map_images(seat, portraits), map_images(_byte_pyramid, backgrounds)
    return Studio(shape, sitters, jnp.cumsum(shares) / shares.sum(), walls, None)


@jax.jit
def find_decoys(scanner: Scanner, backgrounds: Pyramid) -> Candidates:
    """The scanner's worst mistakes, which the later levels must learn to reject."""

    def mistakes(levels: Pyramid) -> Candidates:
        found = scan(scanner, jax.tree.map(lambda x: x.astype(jnp.float32) / 255, levels))
        return distinct(found, _DECOYS_PER_BACKGROUND, apart=0.35)

    return map_images(mistakes, backgrounds)
