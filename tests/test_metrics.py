import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import det_curve, roc_curve, top_k_accuracy_score

from facepose_jax import metrics


def trials(rng, people=12, each=20, digits=12):
    truth = np.repeat(np.arange(people), each)
    genuine = truth[:, None] == np.arange(people)
    ease = rng.normal(2, 0.7, people)[truth, None]
    return np.round(rng.normal(size=genuine.shape) + ease * genuine, digits), truth, genuine


def test_cmc_matches_scikit_learn(rng):
    scores, truth, _ = trials(rng)
    expected = [top_k_accuracy_score(truth, scores, k=k) for k in range(1, 12)]
    np.testing.assert_allclose(metrics.cmc(scores, truth), [*expected, 1])
    assert metrics.rank_error(scores, truth, rank=3).value == pytest.approx(1 - expected[2])


@pytest.mark.parametrize("digits", [12, 1, 0])
def test_curves_and_rates_match_scikit_learn(rng, digits):
    scores, truth, genuine = trials(rng, digits=digits)
    far, hits, thresholds = roc_curve(genuine.ravel(), scores.ravel(), drop_intermediate=False)
    curve = metrics.error_curve(scores, truth)
    np.testing.assert_allclose(curve, [thresholds, far, 1 - hits], atol=1e-12)
    for point in zip(*det_curve(genuine.ravel(), scores.ravel()), strict=True):
        (at,) = np.flatnonzero(curve.thresholds == point[2])
        np.testing.assert_allclose([curve.far[at], curve.frr[at]], point[:2], atol=1e-12)
    assert metrics.equal_error_rate(scores, truth)[0] == pytest.approx(
        np.maximum(far, 1 - hits).min()
    )
    for asked in (0, 0.001, 0.01, 0.1, 0.29, *rng.random(5)):
        point = metrics.frr_at_far(scores, truth, asked)
        assert point.far == pytest.approx(far[far <= asked].max()) and point.far <= asked
        assert point.frr.value == pytest.approx(1 - hits[far <= asked].max())


def test_ties_count_against_us():
    scores, truth = np.ones((6, 3)), np.arange(6) % 3
    assert metrics.cmc(scores, truth).tolist() == [0, 0, 1]
    point = metrics.frr_at_far(scores, truth, 0.5)
    assert (point.frr.value, point.far) == (1, 0)
    assert metrics.equal_error_rate(scores, truth)[0] == 1


def test_a_probe_without_scores_is_an_error_and_no_impostor():
    scores = np.array([[1, 0], [0, 1], [np.nan, np.nan], [-np.inf, -np.inf], [0.5, 0.2]])
    truth = np.array([0, 1, 0, 1, 7])
    np.testing.assert_equal(metrics.ranks(scores, truth), [1, 1, np.inf, np.inf, np.nan])
    assert metrics.cmc(scores, truth).tolist() == [0.5, 0.5]
    point = metrics.frr_at_far(scores, truth, 0.25)
    assert (point.frr[:2], point.impostors, point.threshold) == ((2, 4), 4, 0.2)


def test_a_far_below_what_the_pairs_can_show_is_not_resolved(rng):
    scores, truth, _ = trials(rng, people=11, each=30)
    resolved = [metrics.frr_at_far(scores, truth, far).resolved for far in (0.001, 0.0009)]
    assert resolved == [True, False]


def test_intervals_match_scipys_bootstrap_over_people(rng):
    scores, truth, _ = trials(rng, people=20, each=12)
    rows = np.arange(len(truth)).reshape(20, -1)

    def figures(people):
        drawn = rows[people].ravel()
        own = truth[drawn, None] == np.arange(20)
        far, hits, _ = roc_curve(own.ravel(), scores[drawn].ravel(), drop_intermediate=False)
        wrong = np.mean(scores[drawn].argmax(axis=1) != truth[drawn])
        return [wrong, 1 - hits[far <= 0.05].max(), np.maximum(far, 1 - hits).min()]

    expected = stats.bootstrap(
        [np.arange(20)], figures, method="percentile", n_resamples=1000, rng=rng
    ).confidence_interval
    found = [
        metrics.rank_error(scores, truth).interval,
        metrics.frr_at_far(scores, truth, 0.05).frr.interval,
        metrics.equal_error_rate(scores, truth)[1],
    ]
    np.testing.assert_allclose(found, np.transpose(expected), atol=0.02)


def test_no_errors_or_one_person_give_no_interval():
    assert metrics.rank_error(np.eye(4), np.arange(4)) == (0, 4, None)
    assert metrics.error_rate([True, False], [3, 3]) == (1, 2, None)


def test_errors_by_bin():
    scores, truth = np.eye(2)[[0, 0, 1, 1]], np.zeros(4, int)
    rates = metrics.error_by_bin(scores, truth, [0, 45, 30, np.nan], [0, 15, 30, 45])
    assert [rate[:2] for rate in rates] == [(0, 1), (0, 0), (1, 2)]


@pytest.mark.parametrize(
    ("scores", "truth", "cause"),
    [
        (np.eye(2), [0, 1, 1], "integer for each probe"),
        (np.eye(2), ["a", "b"], "integer for each probe"),
        (np.ones((2, 1)), [0, 0], "genuine and impostor"),
    ],
)
def test_unusable_trials_are_refused(scores, truth, cause):
    with pytest.raises(ValueError, match=cause):
        metrics.frr_at_far(scores, truth, 0.1)
