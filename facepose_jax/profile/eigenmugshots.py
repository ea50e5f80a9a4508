"""Eigenmugshots (sections 2.2 and 3.2): a PCA of each view, and a network between the weights."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.layers import linear
from facepose_jax.core.maths import EXACT, safe_divide

Image = Float[Array, "height width"]


class Eigenspace(eqx.Module):
    """The mean image of one view, its principal axes, and the standard deviation along each."""

    mean: Image
    axes: Float[Array, "components height width"]
    spread: Float[Array, " components"]

    def project(self, image: Image) -> Float[Array, " components"]:
        """An image's weights."""
        return jnp.tensordot(self.axes, image - self.mean, 2, precision=EXACT)

    def back_project(self, weights: Float[Array, " components"]) -> Image:
        """The image that has these weights."""
        return self.mean + jnp.tensordot(weights, self.axes, 1, precision=EXACT)


def eigenspace(images: Float[Array, "images height width"], components: int) -> Eigenspace:
    """The PCA of stacked images, strongest axis first."""
    if images.ndim != 3 or not 1 <= components < min(len(images), images[0].size + 1):
        raise ValueError(f"cannot take {components} components from images of {images.shape}")
    mean = images.mean(axis=0)
    flat = (images - mean[None]).reshape(len(images), -1)
    _, strength, axes = jnp.linalg.svd(flat, full_matrices=False)
    spread = strength[:components] / len(images) ** 0.5
    return Eigenspace(mean, axes[:components].reshape(components, *mean.shape), spread)


class Eigenmugshots(eqx.Module):
    """A single layer from one view's weights to the other's, each in standard deviations.

    Training changes the layer alone.
    """

    source: Eigenspace
    target: Eigenspace
    layer: eqx.nn.Linear

    def weights(self, image: Image) -> Float[Array, " components"]:
        """The same person's weights in the `target` space, to compare by Euclidean distance."""
        source, target = jax.lax.stop_gradient((self.source, self.target))
        return target.spread * self.layer(safe_divide(source.project(image), source.spread))

    def __call__(self, image: Image) -> Image:
        """The same person's image in the other view."""
        return jax.lax.stop_gradient(self.target).back_project(self.weights(image))


def untrained_eigenmugshots(source: Eigenspace, target: Eigenspace) -> Eigenmugshots:
    """A network that at first gives everybody the mean."""
    weight = jnp.zeros((len(target.spread), len(source.spread)), source.spread.dtype)
    return Eigenmugshots(source, target, linear(weight, jnp.zeros_like(target.spread)))
