"""What mirroring a photo does to its face's features."""

import jax
import jax.numpy as jnp
import numpy as np

from facepose_jax.core.face import Face
from facepose_jax.core.maths import EXACT
from facepose_jax.core.solvers import ridge_solver
from facepose_jax.features.describer import Describer, distil
from facepose_jax.gabor import GaborBank
from facepose_jax.graph import FaceShape
from facepose_jax.implicit import Mirror


def measure_mirror(shape: FaceShape, bank: GaborBank) -> Mirror:
    """Make the exact map from a face's raw jets to those of its mirror image.

    Mirroring maps orientation θ to π - θ. At θ = 0 the wave runs backwards, which negates the
    response's imaginary part.

    Args:
        shape: the graph's shape, whose names say which nodes trade places.
        bank: the filters that `measure` was given.

    Returns:
        A mirror for results of `measure`.
    """
    scales, level = len(bank.frequencies), np.eye(bank.directions)[0]
    swap = np.eye(bank.directions)[-np.arange(bank.directions)]
    reflection = jax.scipy.linalg.block_diag(
        *[swap] * (2 * scales - 1), *[swap * (1 - 2 * level)] * (scales - 1)
    )
    reflections = jnp.repeat(reflection[None], len(shape.names), axis=0)
    return Mirror(jnp.asarray(shape.mirror), reflections, jnp.array([-1.0, 1.0]))


def fit_mirror(shape: FaceShape, describer: Describer, measured: Face) -> Mirror:
    """Fit the map from a face's features to those of its mirror image, by ridge regression.

    Args:
        shape: the graph's shape, whose names say which nodes trade places.
        describer: the extractor whose features are to be mirrored.
        measured: results of `measure`, stacked along a first axis. Give more than the describer has
            features a node.

    Returns:
        A mirror for results of `describe`, as `implicit.learn_prior` takes it.
    """
    exact, describe_all = measure_mirror(shape, describer.bank), jax.vmap(distil, (None, 0))
    plain, mirrored = describe_all(describer, measured), describe_all(describer, exact(measured))
    ridge = jnp.full(plain.features.shape[-1], 1e-3, plain.features.dtype)
    solvers = jax.vmap(ridge_solver, (1, None))(plain.features[:, exact.partners], ridge)
    reflections = jnp.einsum("nfv,vng->nfg", solvers, mirrored.features, precision=EXACT)
    return Mirror(exact.partners, reflections, exact.signs)
