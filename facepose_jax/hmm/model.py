"""The left-right hidden Markov model."""

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from facepose_jax.hmm.emissions import Gaussians


class Hmm(eqx.Module):
    """A left-right HMM, whose paths run from the first state to the last. Leading axes are people.

    After each frame a path stays in its state or moves to the next. In a pseudo-2D (embedded) HMM a
    frame is a column of blocks, and each outer state (superstate) is itself an HMM down that
    column.

    Attributes:
        moves: the transitions, as the log-odds of leaving each state: `(outer,)`, or `(outer,
            inner)` with shapes (states,) and (states, inner states).
        emissions: a Gaussian mixture for each state, or for each inner state.
    """

    moves: tuple[Float[Array, "*people states"], ...]
    emissions: Gaussians

    def check(self, frames: tuple[int, ...], lengths: ArrayLike | None = None) -> None:
        """Check that sequences can be scored by this model.

        Args:
            frames: the shape of one sequence.
            lengths: the sequences' real lengths. Zeros and traced lengths are not checked.

        Raises:
            ValueError: if the shape is wrong, or a sequence has fewer frames than there are states.
        """
        states = self.moves[-1].shape[-len(self.moves) :]
        if len(frames) != len(states) + 1 or frames[-1] != self.emissions.means.shape[-1]:
            axes = ("frames", "columns, rows")[len(states) - 1]
            raise ValueError(f"expected ({axes}, {self.emissions.means.shape[-1]}), got {frames}")
        if any(length < count for length, count in zip(frames, states, strict=False)):
            raise ValueError(f"{frames[:-1]} frames cannot pass through {states} states")
        if lengths is not None and not isinstance(lengths, jax.core.Tracer):
            known = np.ravel(lengths)
            if (short := known[(known > 0) & (known < states[0])]).size:
                raise ValueError(f"{short[0]} frames cannot pass through {states[0]} states")
