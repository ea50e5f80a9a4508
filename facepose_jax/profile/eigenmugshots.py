"""Eigenmugshots (sections 2.2 and 3.2): a PCA of each view, and a network between the weights."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.layers import linear
from facepose_jax.core.maths import EXACT, safe_divide
from facepose_jax.core.shapes import check_shape

Image = Float[Array, "height width"]


class Eigenspace(eqx.Module):
    """The PCA of one view's images, as in eigenfaces. Make one with `eigenspace`.

    Attributes:
        mean: the mean image.
        axes: the orthonormal principal components, by decreasing variance.
        spread: the standard deviation along each.
    """

    mean: Image
    axes: Float[Array, "components height width"]
    spread: Float[Array, " components"]

    def project(self, image: Image) -> Float[Array, " components"]:
        """Project an image on the principal components.

        Args:
            image: of the mean's shape.

        Returns:
            Its PCA coefficients, which the paper calls weights. They are not whitened.
        """
        return jnp.tensordot(self.axes, image - self.mean, 2, precision=EXACT)

    def back_project(self, weights: Float[Array, " components"]) -> Image:
        """Reconstruct an image from its PCA coefficients.

        Args:
            weights: the coefficients, as `project` gives them.

        Returns:
            The mean plus the weighted components.
        """
        return self.mean + jnp.tensordot(weights, self.axes, 1, precision=EXACT)


def eigenspace(images: Float[Array, "images height width"], components: int) -> Eigenspace:
    """Compute the principal component analysis (PCA) of images, as for eigenfaces.

    Args:
        images: aligned gray images of one view.
        components: how many to keep: fewer than the images, and at most the pixels.

    Returns:
        The mean and the leading components.

    Raises:
        ValueError: if the images are not stacked, or cannot give that many components.

    Examples:
        >>> images = jnp.array([[[0.0, 0.0]], [[6.0, 8.0]]])  # Two images of two pixels.
        >>> space = fp.profile.eigenspace(images, 1)
        >>> space.mean.tolist(), space.spread.round(3).tolist()
        ([[3.0, 4.0]], [5.0])
    """
    check_shape("images (images, height, width)", images, (None,) * 3)
    if not 1 <= components < min(len(images), images[0].size + 1):
        raise ValueError(f"cannot take {components} components from images of {images.shape}")
    mean = images.mean(axis=0)
    flat = (images - mean[None]).reshape(len(images), -1)
    _, singular_values, axes = jnp.linalg.svd(flat, full_matrices=False)
    spread = singular_values[:components] / len(images) ** 0.5
    return Eigenspace(mean, axes[:components].reshape(components, *mean.shape), spread)


class Eigenmugshots(eqx.Module):
    """A linear map from one view's whitened PCA coefficients to the other's.

    Attributes:
        source: the PCA of the input view. Training leaves it fixed.
        target: the PCA of the output view, also fixed.
        layer: the map, which is what training changes.
    """

    source: Eigenspace
    target: Eigenspace
    layer: eqx.nn.Linear

    def weights(self, image: Image) -> Float[Array, " components"]:
        """Predict a person's PCA coefficients in the target view.

        Args:
            image: the person in the source view.

        Returns:
            Coefficients to compare with those of `target.project`, by Euclidean distance.
        """
        source, target = jax.lax.stop_gradient((self.source, self.target))
        return target.spread * self.layer(safe_divide(source.project(image), source.spread))

    def __call__(self, image: Image) -> Image:
        """Synthesize the target view.

        Args:
            image: a person in the source view.

        Returns:
            The image reconstructed from the predicted coefficients.
        """
        return jax.lax.stop_gradient(self.target).back_project(self.weights(image))


def untrained_eigenmugshots(source: Eigenspace, target: Eigenspace) -> Eigenmugshots:
    """Initialise the eigenmugshot network, to train with `checkpoints` and `squared_error`.

    Args:
        source: the PCA of the input view, such as frontal mugshots.
        target: the PCA of the output view.

    Returns:
        A network of zero weights, which predicts the target's mean for everybody.
    """
    weight = jnp.zeros((len(target.spread), len(source.spread)), source.spread.dtype)
    return Eigenmugshots(source, target, linear(weight, jnp.zeros_like(target.spread)))
