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
    """The mirror for results of `measure`.

    A wave takes the place of the one at the opposite slant. The level wave has none, and runs
    backwards, which negates its imaginary part.
    """
    scales, level = len(bank.frequencies), np.eye(bank.directions)[0]
    swap = np.eye(bank.directions)[-np.arange(bank.directions)]
    reflection = jax.scipy.linalg.block_diag(
        *[swap] * (2 * scales - 1), *[swap * (1 - 2 * level)] * (scales - 1)
    )
    reflections = jnp.repeat(reflection[None], len(shape.names), axis=0)
    return Mirror(jnp.asarray(shape.mirror), reflections, jnp.array([-1.0, 1.0]))


def fit_mirror(shape: FaceShape, describer: Describer, measured: Face) -> Mirror:
    """The mirror for results of `describe`, by regression on stacked results of `measure`."""
    exact, describe_all = measure_mirror(shape, describer.bank), jax.vmap(distil, (None, 0))
    plain, mirrored = describe_all(describer, measured), describe_all(describer, exact(measured))
    ridge = jnp.full(plain.features.shape[-1], 1e-3, plain.features.dtype)
    solvers = jax.vmap(ridge_solver, (1, None))(plain.features[:, exact.partners], ridge)
    reflections = jnp.einsum("nfv,vng->nfg", solvers, mirrored.features, precision=EXACT)
    return Mirror(exact.partners, reflections, exact.signs)
