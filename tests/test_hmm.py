from dataclasses import replace
from itertools import combinations

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hmmlearn.hmm import GaussianHMM
from scipy import fft, special, stats

from facepose_jax import hmm
from facepose_jax.core.trees import stack, take
from facepose_jax.hmm import DiagonalGaussians, FullGaussians, Hmm

both_kinds = pytest.mark.parametrize("gaussians", [DiagonalGaussians, FullGaussians])
log_likelihood, viterbi = jax.jit(hmm.log_likelihood), jax.jit(hmm.viterbi)


def random_model(rng, states, gaussians=DiagonalGaussians, mixtures=2):
    shape = (*states, mixtures, 3)
    roots = rng.normal(0, 0.5, (*shape, 3))
    variances = roots @ roots.swapaxes(-1, -2) + 0.3 * np.eye(3)
    if gaussians is DiagonalGaussians:
        variances = np.diagonal(variances, 0, -2, -1)
    moves = tuple(rng.normal(size=states[: level + 1]) for level in range(len(states)))
    emissions = gaussians(rng.normal(size=shape[:-1]), rng.normal(size=shape), variances)
    return jax.tree.map(jnp.array, Hmm(moves, emissions))


def density(emissions, state, frame):
    own = take(emissions, state)
    parts = [
        stats.multivariate_normal(m, v).logpdf(frame)
        for m, v in zip(own.means, own.variances, strict=True)
    ]
    return special.logsumexp(parts + special.log_softmax(own.log_weights))


def paths(moves, frames):
    """Every path from the first state out of the last, and its log probability."""
    leave = special.expit(np.array(moves, float))
    for cuts in combinations(range(1, frames), len(moves) - 1):
        path = np.searchsorted(cuts, np.arange(frames), "right")
        yield path, np.sum((np.bincount(path) - 1) * np.log(1 - leave) + np.log(leave))


def enumerated(model, frames):
    """Every path's states, and its joint log probability with the frames."""
    if len(model.moves) == 1:
        table = np.array(
            [[density(model.emissions, s, x) for s in range(len(model.moves[0]))] for x in frames]
        )
        return [
            (p, prior + table[np.arange(len(p)), p].sum())
            for p, prior in paths(model.moves[0], len(frames))
        ]
    inner = [Hmm((m,), take(model.emissions, k)) for k, m in enumerate(model.moves[1])]
    found = []
    for outer, prior in paths(model.moves[0], len(frames)):
        partial = [([], prior)]
        for k, column in zip(outer, frames, strict=True):
            options = enumerated(inner[k], column)
            partial = [
                ([*a, k * len(inner[k].moves[0]) + b], p + q)
                for a, p in partial
                for b, q in options
            ]
        found += partial
    return found


@both_kinds
@pytest.mark.parametrize(
    ("states", "shape"), [((3,), (7,)), ((1,), (1,)), ((4,), (4,)), ((2, 3), (3, 4))]
)
def test_forward_viterbi_and_posteriors_equal_the_enumerated_paths(rng, gaussians, states, shape):
    model, frames = random_model(rng, states, gaussians), rng.normal(size=(*shape, 3))
    every, scores = map(np.array, zip(*enumerated(model, frames), strict=True))
    np.testing.assert_allclose(log_likelihood(model, frames), special.logsumexp(scores), 1e-5)
    best = viterbi(model, frames)
    np.testing.assert_allclose(best.log_probability, scores.max(), 1e-5)
    np.testing.assert_array_equal(best.states, every[scores.argmax()])
    expected = np.tensordot(special.softmax(scores), np.eye(np.prod(states))[every], 1)
    found = jax.jit(hmm.posteriors)(model, frames)
    np.testing.assert_allclose(found, expected.reshape(*shape, *states), atol=1e-4)


END = np.full((1, 3), 100.0)


def as_hmmlearn(model, **options):
    """It has no end state, so one more emits a last frame that no other can."""
    own, leave = take(model.emissions, np.s_[:, 0]), special.expit(np.array(model.moves[0], float))
    full = own.variances.ndim == 3
    peer = GaussianHMM(len(leave) + 1, "full" if full else "diag", init_params="", **options)
    peer.startprob_ = np.eye(len(leave) + 1)[0]
    peer.transmat_ = np.diag(np.append(1 - leave, 1)) + np.diag(leave, 1)
    peer.means_ = np.vstack([own.means, END])
    last = (np.eye(3) if full else np.ones(3)) / (2 * np.pi)
    peer.covars_ = np.concatenate([own.variances, last[None]])
    return peer


@both_kinds
def test_forward_and_viterbi_equal_hmmlearns_on_long_unlikely_sequences(rng, gaussians):
    model, frames = random_model(rng, (16,), gaussians, 1), rng.normal(0, 3, (200, 3))
    peer, ended = as_hmmlearn(model), np.vstack([frames, END])
    np.testing.assert_allclose(log_likelihood(model, frames), peer.score(ended), 1e-5)
    best, (score, states) = viterbi(model, frames), peer.decode(ended)
    np.testing.assert_allclose(best.log_probability, score, 1e-5)
    np.testing.assert_array_equal(best.states, states[:-1])


@both_kinds
def test_baum_welch_equals_hmmlearns_on_sequences_of_different_lengths(rng, gaussians):
    model, lengths = random_model(rng, (3,), gaussians, 1), np.array([40, 25, 0, 31])
    sequences = rng.normal(size=(4, 40, 3)) + np.linspace(-2, 2, 40)[:, None]
    kept = [
        np.vstack([x[:n], END + rng.normal(size=3)])
        for x, n in zip(sequences, lengths, strict=True)
        if n
    ]
    peer = as_hmmlearn(model, n_iter=3, tol=-np.inf, params="tmc", covars_prior=1e-6)
    peer.fit(np.vstack(kept), list(map(len, kept)))
    sequences[np.arange(40) >= lengths[:, None]] = np.nan
    trained = hmm.baum_welch(model, sequences, lengths, iterations=3, floor=0)
    np.testing.assert_allclose(trained.emissions.means[:, 0], peer.means_[:3], atol=2e-3)
    np.testing.assert_allclose(
        special.expit(trained.moves[0]), np.diag(peer.transmat_, 1), atol=1e-3
    )
    expected = (
        peer.covars_[:3] if gaussians is FullGaussians else np.diagonal(peer.covars_[:3], 0, 1, 2)
    )
    np.testing.assert_allclose(trained.emissions.variances[:, 0], expected, atol=3e-3)


@both_kinds
@pytest.mark.parametrize(("states", "shape"), [(3, (20,)), ((2, 3), (6, 9))])
def test_training_mixtures_raises_the_likelihood_every_time(rng, gaussians, states, shape):
    sequences = rng.normal(size=(6, *shape, 3)).cumsum(axis=-2)
    model, totals = hmm.initial_hmm(sequences, states, mixtures=2, gaussians=gaussians), []
    step = jax.jit(lambda m: hmm.baum_welch(m, sequences, iterations=1))
    for _ in range(5):
        totals.append(sum(log_likelihood(model, frames) for frames in sequences))
        model = step(model)
    assert (np.diff(totals) > 0).all()


def test_adapting_moves_the_means_by_the_frames_share_and_keeps_the_rest(rng):
    common, frames = random_model(rng, (1,), mixtures=1), rng.normal(3, 1, (1, 6, 3))
    own = hmm.baum_welch(common, frames, relevance=2.0, means_only=True)
    expected = (2 * np.array(common.emissions.means) + frames.sum(axis=1)) / 8
    np.testing.assert_allclose(own.emissions.means, expected, atol=1e-4)
    np.testing.assert_array_equal(own.emissions.variances, common.emissions.variances)


@pytest.mark.parametrize(("states", "rows"), [((3,), ()), ((3, 2), (4,))])
def test_stacked_models_and_padded_probes_equal_single_pairs(rng, states, rows):
    models, lengths = [random_model(rng, states) for _ in range(4)], np.array([9, 5, 3, 2])
    probes = rng.normal(size=(4, 9, *rows, 3))
    probes[np.arange(9) >= lengths[:, None]] = np.nan
    scores = jax.jit(jax.vmap(hmm.log_likelihood, (None, 0, 0)))(stack(models), probes, lengths)
    expected = [
        [log_likelihood(m, x[:n]) for m in models]
        for x, n in zip(probes[:3], lengths, strict=False)
    ]
    np.testing.assert_allclose(scores[:3], expected, 1e-5)
    assert (scores[3] < -1e29).all() and (viterbi(models[0], probes[1], 5).states[5:] == -1).all()


@both_kinds
def test_gradients_match_finite_differences_and_stay_finite_on_blank_padded_frames(rng, gaussians):
    model, frames = random_model(rng, (3,), gaussians), jnp.array(rng.normal(size=(8, 3)))
    direction = jax.tree.map(lambda x: 0.3 * rng.normal(size=x.shape), (model, frames))
    for score in (hmm.log_likelihood, lambda *both: hmm.viterbi(*both).log_probability):
        along = jax.jit(
            lambda t, score=score: score(
                *jax.tree.map(lambda x, d: x + t * d, (model, frames), direction)
            )
        )
        np.testing.assert_allclose(
            jax.grad(along)(0.0), (along(0.003) - along(-0.003)) / 0.006, 0.01, 0.01
        )

    def through_training(model, blank):
        return hmm.log_likelihood(
            hmm.baum_welch(model, blank, jnp.array([5, 0]), iterations=2), frames, 6
        )

    gradients = jax.jit(jax.grad(through_training, (0, 1)))(model, jnp.zeros((2, 8, 3)))
    chex.assert_tree_all_finite(gradients)


def test_frames_that_do_not_suit_the_model_are_refused(rng):
    model = random_model(rng, (4,))
    with pytest.raises(ValueError, match=r"expected \(frames, 3\)"):
        hmm.log_likelihood(model, jnp.zeros((9, 2)))
    with pytest.raises(ValueError, match="cannot pass through"):
        hmm.log_likelihood(model, jnp.zeros((3, 3)))
    with pytest.raises(ValueError, match="one model"):
        hmm.viterbi(replace(model, moves=(jnp.zeros((2, 4)),)), jnp.zeros((9, 3)))


def test_observations_match_slices_and_scipys_dct(rng):
    image = rng.random((20, 17))
    np.testing.assert_allclose(
        hmm.column_strips(jnp.array(image), width=3, step=2)[2], image[:, 4:7].T.ravel(), 1e-6
    )
    blocks = hmm.block_dct(jnp.array(image), size=8, step=3, order=2)
    expected = fft.dctn(image[6:14, 9:17], norm="ortho")[[0, 0, 0, 1, 1, 2], [0, 1, 2, 0, 1, 0]]
    chex.assert_shape(blocks, (4, 5, 6))
    np.testing.assert_allclose(blocks[3, 2], expected, atol=1e-5)


def chain(*means):
    """Unit Gaussians of one value, each state as likely to be left as kept."""
    means = jnp.array(means, jnp.float32).reshape(-1, 1, 1)
    return Hmm((jnp.zeros(len(means)),), DiagonalGaussians(0 * means[..., 0], means, 0 * means + 1))


def test_an_unreachable_state_that_fits_far_better_changes_nothing():
    model, frames = chain(0, 1, 100), jnp.array([[100.0], [100], [1], [100]])
    states, totals = zip(*enumerated(model, frames), strict=True)
    np.testing.assert_allclose(log_likelihood(model, frames), special.logsumexp(totals), 1e-6)
    np.testing.assert_array_equal(viterbi(model, frames).states, states[np.argmax(totals)])
    assert np.isfinite(jax.grad(hmm.log_likelihood, 1)(model, frames)).all()


def test_a_component_that_is_never_visited_keeps_its_place(rng):
    model = random_model(rng, (3,))
    far = replace(model.emissions, means=model.emissions.means.at[1, 0].set(300))
    trained = hmm.baum_welch(Hmm(model.moves, far), jnp.array(rng.normal(size=(4, 9, 3))))
    chex.assert_tree_all_finite(trained)
    np.testing.assert_allclose(trained.emissions.means[1, 0], 300, 1e-4)


@both_kinds
@pytest.mark.parametrize("noise", [0, 1e-3])
def test_constant_input_trains_to_a_finite_model(rng, gaussians, noise):
    frames = jnp.float32(rng.normal(0.7, noise, (20, 64, 64)))
    model = hmm.baum_welch(hmm.initial_hmm(frames, 4, gaussians=gaussians), frames, iterations=3)
    np.testing.assert_allclose(model.emissions.means, 0.7, atol=2e-3)
    assert log_likelihood(model, frames[0]) > log_likelihood(model, frames[0] + 0.1)


def test_a_length_too_short_is_refused_or_if_traced_has_no_path():
    model, frames = chain(0, 1, 2, 3), jnp.zeros((9, 1))
    for job in (
        lambda: hmm.viterbi(model, frames, 3),
        lambda: hmm.initial_hmm(frames[None], 4, jnp.array([3])),
        lambda: hmm.baum_welch(model, frames[None], jnp.array([3])),
    ):
        with pytest.raises(ValueError, match="3 frames cannot pass through 4"):
            job()
    assert (viterbi(model, frames, 3).states == -1).all()
