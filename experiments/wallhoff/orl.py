"""1D and pseudo-2D HMMs on ORL: five images a person to train and five to test."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

import facepose_jax as fp
from experiments import data, protocols
from experiments.findings import Findings, panels, table
from facepose_jax import hmm, metrics
from facepose_jax.core.sampling import halve
from facepose_jax.gallery import Hmms, as_frames
from facepose_jax.plots import plot_cmc


class Setting(NamedTuple):
    frames: Callable[[jax.Array], jax.Array]
    states: int | tuple[int, int]
    mixtures: int = 1
    relevance: float = 1.0
    means_only: bool = True


def _columns(image: jax.Array) -> jax.Array:
    return hmm.column_strips(halve(image))


def _rows(image: jax.Array) -> jax.Array:
    return _columns(image.T)


def _blocks(size: int, image: jax.Array) -> jax.Array:
    """Turned, so that the outer states run from the hair to the chin."""
    return hmm.block_dct(image.T, size=size, step=4)


SETTINGS = {
    "1D": {
        "columns, 10 states": Setting(_columns, 10),
        "columns, 16 states, variances too": Setting(_columns, 16, 1, 8.0, False),
        "rows, 10 states, variances too": Setting(_rows, 10, 1, 8.0, False),
        "rows, 20 states": Setting(_rows, 20),
    },
    "pseudo-2D": {
        "8-pixel blocks, 8x8 states": Setting(partial(_blocks, 8), (8, 8)),
        "12-pixel blocks, 8x8 states, variances too": Setting(
            partial(_blocks, 12), (8, 8), 1, 4.0, False
        ),
        "16-pixel blocks, 8x6 states of 3, variances too": Setting(
            partial(_blocks, 16), (8, 6), 3, 4.0, False
        ),
    },
}


def _images() -> np.ndarray:
    folder = data.root() / "orl"
    return np.array(
        [[fp.read_image(folder / f"s{p}" / f"{i}.pgm") for i in range(1, 11)] for p in range(1, 41)]
    )


def _scores(setting: Setting, enrolled: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """Each person is adapted from a common model, on their images and the mirror images."""
    both = np.concatenate([enrolled, enrolled[..., ::-1]], axis=1)
    frames = jax.vmap(jax.vmap(setting.frames))(both)
    common = _common(jax.lax.collapse(frames[:, ::3], 0, 2), setting.states, setting.mixtures)
    kind = Hmms(common, 3, setting.relevance, setting.means_only)
    asked = jax.vmap(lambda image: as_frames(setting.frames(image)))(np.concatenate(probes))
    return protocols.match(kind, jax.vmap(jax.vmap(as_frames))(frames), asked)


@partial(jax.jit, static_argnums=(1, 2))
def _common(frames: jax.Array, states: int | tuple[int, int], mixtures: int) -> hmm.Hmm:
    return hmm.baum_welch(hmm.initial_hmm(frames, states, mixtures=mixtures), frames, iterations=5)


def _cross_validated(setting: Setting, images: np.ndarray) -> tuple[int, float]:
    """Errors, each of images 1 to 5 left out in turn, and the margin that breaks ties."""
    scores = np.concatenate(
        [_scores(setting, np.delete(images, i, 1), images[:, [i]]) for i in range(5)]
    )
    truth = np.tile(np.arange(40), 5)
    own = truth[:, None] == np.arange(40)
    margins = scores[own] - np.where(own, -np.inf, scores).max(axis=1)
    return metrics.rank_error(scores, truth).errors, float(margins.mean() / margins.std())


def run(split: str, *_: Path | None) -> Findings:
    (training, test), rows, curves = np.split(_images(), 2, axis=1), [], {}
    for model, settings in SETTINGS.items():
        trials = {name: _cross_validated(setting, training) for name, setting in settings.items()}
        chosen = min(trials, key=lambda name: (trials[name][0], -trials[name][1]))
        for name, (errors, margin) in trials.items():
            result = ""
            if name == chosen and split == "test":
                curves[model] = metrics.cmc(
                    _scores(settings[name], training, test), np.repeat(np.arange(40), 5)
                )
                result = f"**{curves[model][0]:.1%}**"
            rows.append([model, name, f"{1 - errors / 200:.1%}", f"{margin:.2f}", result])
    figure, (axes,) = panels(["ORL"], "Rank", "Right person within that rank")
    plot_cmc(curves, axes=axes)
    heads = ["HMM", "Setting", "Cross-validated in images 1 to 5", "Margin", "Images 6 to 10"]
    return Findings([table("Rank-1 accuracy on ORL", heads, rows)], figure)
