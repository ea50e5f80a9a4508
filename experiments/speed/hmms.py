"""HMM scoring and training beside dynamax and hmmlearn: 16 states, 64 frames of 64 values."""

import logging
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from experiments.benchmark import Row
from experiments.speed.timing import against, race
from facepose_jax import hmm
from facepose_jax.core.trees import take

PEOPLE, IMAGES, ITERATIONS, STATES = 100, 5, 5, 16


def _dense(model: hmm.Hmm) -> tuple[np.ndarray, ...]:
    """The peers' form, which has no end state: start, transitions, means and variances."""
    leave = np.append(jax.nn.sigmoid(model.moves[0])[:-1], 0).astype(float)
    own = take(model.emissions, np.s_[:, 0])
    return np.eye(STATES)[0], np.diag(1 - leave) + np.diag(leave[:-1], 1), own.means, own.variances


def _hmmlearn(model: hmm.Hmm) -> object:
    from hmmlearn.hmm import GaussianHMM

    peer = GaussianHMM(STATES, n_iter=ITERATIONS, tol=-np.inf, params="tmc", init_params="")
    peer.startprob_, peer.transmat_, peer.means_, peer.covars_ = _dense(model)
    return peer


@jax.jit
@partial(jax.vmap, in_axes=(None, 0))
@partial(jax.vmap, in_axes=(0, None))
def _dynamax(model: tuple[jax.Array, ...], frames: jax.Array) -> jax.Array:
    """Its filter, given the emissions as one matmul, which is far faster than its own."""
    from dynamax.hidden_markov_model import hmm_filter

    start, transitions, means, variances = model
    constant = jnp.sum(means**2 / variances + jnp.log(2 * jnp.pi * variances), axis=1)
    weights = jnp.hstack([means / variances, -0.5 / variances])
    densities = jnp.hstack([frames, frames**2]) @ weights.T - constant / 2
    return hmm_filter(start, transitions, densities).marginal_loglik


def rows(peers: bool) -> list[Row]:
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    rng = np.random.default_rng(0)
    looks = rng.random((PEOPLE, 1, STATES, 64)).repeat(64 // STATES, axis=2)
    images = jnp.asarray(looks + rng.normal(0, 0.2, (PEOPLE, IMAGES, 64, 64)), jnp.float32)
    common = hmm.initial_hmm(images[:, 0], STATES)
    train = jax.jit(jax.vmap(partial(hmm.baum_welch, iterations=ITERATIONS), (None, 0)))
    models, probes = train(common, images), images[:, 0]
    scoring = [partial(jax.jit(jax.vmap(hmm.log_likelihood, (None, 0))), models, probes)]
    training = [partial(train, common, images)]
    if peers:
        each = [take(models, index) for index in range(PEOPLE)]
        dense = jax.device_put([np.float32(part) for part in zip(*map(_dense, each), strict=True)])
        theirs, frames = list(map(_hmmlearn, each)), np.asarray(images, float)
        scoring.append(partial(_dynamax, dense, probes))
        scoring.append(lambda: [m.score(x) for m in theirs for x in frames[:10, 0]])
        training.append(
            lambda: [_hmmlearn(common).fit(np.vstack(own), [64] * IMAGES).n_iter for own in frames]
        )
    pair, *others = 1e3 * race(*scoring, items=PEOPLE**2, rounds=9)
    # hmmlearn scores a tenth of the pairs.
    others = dict(
        zip(("dynamax", "hmmlearn"), others * np.array([1, 10][: len(others)]), strict=False)
    )
    person, *slow = race(*training, items=PEOPLE)
    return [
        Row(
            "HMM forward, a pair of 100 x 100",
            ">= 3x dynamax, >= 100x hmmlearn",
            *against(pair, "µs", **others),
        ),
        Row(
            "Baum-Welch, a person of 100",
            ">= 20x",
            *against(person, **dict(zip(["hmmlearn"], slow, strict=False))),
        ),
    ]
