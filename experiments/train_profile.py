"""Rebuilds facepose_jax/weights/profile.safetensors for the shipped recognizer.

Usage: python -m experiments.train_profile
"""

from itertools import islice

import jax
import numpy as np
import optax

import facepose_jax as fp
from experiments import data, protocols
from experiments.train_defaults import as_shipped, halved, ship
from experiments.training.mugshot_pairs import Pairs, mugshot_pairs
from experiments.training.renders import FOLDS
from experiments.training.thresholds import impostors_of
from facepose_jax import metrics, profile, with_shared_space
from facepose_jax.core.trees import take
from facepose_jax.gallery import Templates
from facepose_jax.recognition.defaults import ProfileParts

# In the order of `mugshot_pairs.SOURCES`.
_SHARES = np.array([1, 2, 3, 1], np.float32)
_STEPS, _EVERY = 3000, 100


def _space(pairs: Pairs, used: np.ndarray) -> profile.SharedSpace:
    # Pairs that are left out go to a source of no weight, so that every fit has one shape.
    sources = np.where(used, pairs.source, len(_SHARES))
    shares = np.append(_SHARES, np.float32(0))
    return profile.fit_shared_space(pairs.frontal.cues, pairs.profile.cues, sources, shares)


def _cross_validate(pairs: Pairs) -> None:
    """Print P4's development twin for the shared space alone, which never saw the probed people."""
    people, plain, scores, truth = data.people("london", "train"), fp.default_recognizer(), [], []
    paths = [path for person in people for path in data.london(person)]
    index, nodes = np.arange(len(paths)).reshape(-1, 10), len(plain.graph.shape.names)
    for fold in range(FOLDS):
        recognizer = with_shared_space(plain, _space(pairs, pairs.fold != fold))
        faces = protocols.faces_in(paths, recognizer=recognizer)
        shared = fp.Face(faces.features[:, nodes:], faces.angles, faces.weights[:, nodes:])
        probes = index[fold::FOLDS, [5, 9]].ravel()
        scores.append(
            protocols.match(Templates(), take(shared, index[:, 2:3]), take(shared, probes))
        )
        truth.append(probes // 10)
    ranks = metrics.cmc(np.concatenate(scores), np.concatenate(truth))
    print(f"Shared space alone, cross-validated: rank 1 {ranks[0]:.1%}, top 3 {ranks[2]:.1%}")


def _synthesizer(pairs: Pairs, source: str, target: str) -> profile.Synthesizer:
    """From any photo's mugshot to a plain one. A held-out fold says when to stop."""
    both = np.float32(getattr(pairs, source).mugshot), np.float32(getattr(pairs, target).plain)
    start = profile.untrained_synthesizer(
        jax.random.key(0), both[1].mean(axis=0), target=target, hidden=16, reach=3
    )

    def trained(used: np.ndarray) -> islice:
        optimiser, batch = (
            optax.adamw(optax.exponential_decay(2e-3, 1500, 0.1), weight_decay=0.5),
            (128, jax.random.key(1)),
        )
        steps = profile.checkpoints(
            profile.squared_error, start, *take(both, used),
            optimiser=optimiser, every=_EVERY, batch=batch,
        )  # fmt: skip
        return islice(steps, _STEPS // _EVERY)

    held_out, error = (
        take(both, (pairs.fold == 0) & (pairs.source < 2)),
        jax.jit(profile.squared_error),
    )
    errors = np.array([error(network, *held_out) for network in trained(pairs.fold != 0)])
    best = int(errors.argmin())
    print(
        f"To {target}: held-out RMS error {errors[best] ** 0.5:.3f} after {(best + 1) * _EVERY}"
        f" steps, against {error(start, *held_out) ** 0.5:.3f} for the mean"
    )
    return next(islice(trained(np.ones(len(pairs.fold), bool)), best, None))


def main() -> None:
    pairs = mugshot_pairs()
    space, plain = (
        as_shipped(_space(pairs, np.ones(len(pairs.fold), bool))),
        fp.default_recognizer(),
    )
    _cross_validate(pairs)
    parts = ProfileParts(
        space,
        impostors_of(with_shared_space(plain, space), plain.impostors["piecewise"].cohort)[
            "profile"
        ],
        _synthesizer(pairs, "frontal", "profile"),
        _synthesizer(pairs, "profile", "frontal"),
    )
    ship("profile", halved(parts))


if __name__ == "__main__":
    main()
