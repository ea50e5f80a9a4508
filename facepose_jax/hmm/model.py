"""The left-right hidden Markov model."""

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from facepose_jax.hmm.emissions import Gaussians


class Hmm(eqx.Module):
    """A row of states, entered at the first and left from the last. Leading axes are people.

    After each frame a state is kept or left for the next. In a pseudo-2D model a frame is a
    column of blocks, and each state is itself such a model, down that column.

    Attributes:
        moves: the log-odds of leaving each state: `(outer,)`, or `(outer, inner)` with shapes
            (states,) and (states, inner states).
        emissions: a mixture for each state, or for each inner one.
    """

    moves: tuple[Float[Array, "*people states"], ...]
    emissions: Gaussians

    def check(self, frames: tuple[int, ...], lengths: ArrayLike | None = None) -> None:
        """Refuse sequences of this shape, or of these lengths where known, if they do not fit."""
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
