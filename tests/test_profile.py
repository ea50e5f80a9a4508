from itertools import islice

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from scipy.linalg import eigh
from sklearn.decomposition import PCA

import facepose_jax as fp
from facepose_jax import hmm, profile
from facepose_jax.gallery import Hmms, Joint, as_frames
from facepose_jax.profile.crops import mugshot_frame, to_pixels
from facepose_jax.profile.shared_space import _canonical

KEY = jax.random.key(0)


def pairs(rng, count):
    """Each row has its own shade, in the left half of one view and in stripes of the other."""
    shades = rng.uniform(0.2, 0.8, (count, 8, 1)).repeat(8, axis=1)
    frontals = np.dstack([shades.repeat(32, axis=2), rng.random((count, 64, 32))])
    profiles = 0.5 + (shades - 0.5) * np.repeat([1, -1, 0.5, 1], 16)
    return np.float32(frontals), np.float32(profiles + rng.normal(0, 0.02, profiles.shape))


def after(steps, *arguments, **options):
    return next(profile.checkpoints(*arguments, every=steps, **options))


def test_rprop_grows_rests_and_shrinks_without_delay():
    optimiser, steps = profile.rprop(1.0, largest=1.5), []
    state = optimiser.init(jnp.zeros(()))
    for gradient in [3, 0.1, 7, 2, -1, -1, -5, 0]:
        step, state = optimiser.update(jnp.float32(gradient), state)
        steps.append(step)
    np.testing.assert_allclose(steps, [-1, -1.2, -1.44, -1.5, 0, 0.75, 0.9, 0], rtol=1e-6)


@pytest.mark.parametrize(
    ("target", "columns"), [("profile", range(32)), ("frontal", range(32, 64))]
)
def test_a_row_depends_on_its_neighbours_in_the_relevant_half_alone(rng, target, columns):
    network = profile.untrained_synthesizer(KEY, np.full((64, 64), 0.5), target=target)
    network = jax.tree.map(lambda x: np.float32(0.1 * rng.normal(size=x.shape)), network)
    pull = jax.grad(lambda image: network(image)[20].sum())(np.float32(rng.random((64, 64))))
    assert set(zip(*np.nonzero(np.asarray(pull)), strict=True)) == {
        (row, column) for row in (19, 20, 21) for column in columns
    }


@pytest.mark.parametrize("options", [{}, {"optimiser": optax.adam(0.01), "batch": (16, KEY)}])
def test_the_synthesizer_learns_unseen_peoples_profiles(rng, options):
    training, unseen = pairs(rng, 60), pairs(rng, 10)
    start = profile.untrained_synthesizer(KEY, training[1].mean(axis=0), target="profile", hidden=4)
    trained = after(80, profile.squared_error, start, *training, **options)
    assert profile.squared_error(trained, *unseen) < 0.1 * profile.squared_error(start, *unseen)


def test_checkpoints_do_not_depend_on_how_often_they_are_taken(rng):
    training = pairs(rng, 8)
    arguments = (
        profile.squared_error,
        profile.untrained_synthesizer(KEY, training[1][0], target="profile"),
    )
    options = {"optimiser": optax.sgd(1.0), "batch": (4, KEY)}
    *_, often = islice(profile.checkpoints(*arguments, *training, every=2, **options), 3)
    once = after(6, *arguments, *training, **options)
    np.testing.assert_allclose(often(training[0][0]), once(training[0][0]), atol=1e-6)


def test_the_eigenspace_is_scikit_learns_pca(rng):
    images = np.float32(rng.random((30, 6, 5)) * rng.random((1, 6, 5)))
    space, reference = profile.eigenspace(images, 4), PCA(4).fit(images.reshape(30, -1))
    weights = reference.transform(images[:1].reshape(1, -1))
    np.testing.assert_allclose(abs(space.project(images[0])), abs(weights[0]), atol=1e-4)
    restored = space.back_project(space.project(images[0]))
    np.testing.assert_allclose(restored.ravel(), reference.inverse_transform(weights)[0], atol=1e-4)
    with pytest.raises(ValueError, match="30 components"):
        profile.eigenspace(images, 30)


def test_eigenmugshots_find_unseen_people_by_distance_and_keep_their_spaces(rng):
    (frontals, profiles), unseen = pairs(rng, 80), pairs(rng, 10)
    start = profile.untrained_eigenmugshots(
        *(profile.eigenspace(x, 8) for x in (frontals, profiles))
    )
    decaying = optax.adamw(0.03, weight_decay=0.1)
    network = after(60, profile.squared_error, start, frontals, profiles, optimiser=decaying)
    expected, seen = jax.vmap(network.weights)(unseen[0]), jax.vmap(start.target.project)(unseen[1])
    assert ((seen[:, None] - expected[None]) ** 2).sum(-1).argmin(1).tolist() == list(range(10))
    np.testing.assert_array_equal(network.target.axes, start.target.axes)


@pytest.mark.slow
@pytest.mark.parametrize("variances", [False, True])
def test_a_joint_model_trained_through_the_forward_pass_enrols_unseen_people(rng, variances):
    (frontals, profiles), unseen = pairs(rng, 24), pairs(rng, 8)
    prototype = hmm.initial_hmm(profiles.swapaxes(1, 2), 4)
    start = profile.untrained_joint(KEY, prototype, variances=variances, hidden=4)
    np.testing.assert_allclose(start(frontals[0]).emissions.means, prototype.emissions.means)
    joint = after(15, profile.identification_loss, start, frontals, profiles, np.arange(24))
    own = joint(unseen[0][0])
    assert np.array_equal(own.emissions.variances, prototype.emissions.variances) != variances

    views, probes = (jax.vmap(as_frames)(x.swapaxes(1, 2)) for x in unseen)
    people = fp.gallery.enroll(Joint(joint), jax.tree.map(lambda x: x[:, None], views))
    scores = fp.gallery.score(people, probes)
    assert scores.argmax(axis=1).tolist() == list(range(8))
    ratio = hmm.log_likelihood(own, unseen[1][1].T) - hmm.log_likelihood(prototype, unseen[1][1].T)
    np.testing.assert_allclose(scores[1, 0], ratio / 64**2, atol=1e-4)


def test_the_papers_joint_model_learns_unseen_peoples_state_means(rng):
    (frontals, profiles), unseen = pairs(rng, 60), pairs(rng, 4)
    means, expected = (x.swapaxes(1, 2)[:, 8::16, None] for x in (profiles, unseen[1]))
    start = profile.untrained_joint(KEY, hmm.initial_hmm(profiles.swapaxes(1, 2), 4), hidden=4)
    joint = after(60, profile.mean_error, start, frontals, means)
    assert abs(jax.vmap(joint)(unseen[0]).emissions.means - expected).mean() < 0.03


@pytest.mark.parametrize(("frames", "states"), [(hmm.column_strips, 4), (hmm.block_dct, (3, 3))])
@pytest.mark.slow
def test_hmm_galleries_score_save_and_forget_like_the_others(rng, tmp_path, frames, states):
    looks = rng.random((5, 1, 4, 4)).repeat(5, axis=2).repeat(5, axis=3)
    images = jnp.float32(looks + rng.normal(0, 0.05, (5, 3, 20, 20)))
    sequences = jax.vmap(jax.vmap(frames))(images)
    faces = jax.vmap(jax.vmap(as_frames))(sequences)
    kind = Hmms(hmm.initial_hmm(sequences[:, 0], states))
    people = jax.jit(fp.gallery.enroll)(kind, jax.tree.map(lambda x: x[:, :2], faces))
    fp.save(tmp_path / "people", fp.gallery.remove(people, 3))
    probes = jax.tree.map(lambda x: x[:, 2], faces)
    scores = jax.jit(fp.gallery.score)(fp.load(tmp_path / "people", fp.gallery.Gallery), probes)
    assert np.delete(scores.argmax(axis=1), 3).tolist() == [0, 1, 2, 4]
    assert np.isneginf(scores[:, 3]).all()
    short = fp.Face(faces.features, faces.angles, faces.weights.at[0, :, 2:].set(0))
    assert jax.jit(fp.gallery.enroll)(kind, short).valid.tolist() == [False] + [True] * 4


def test_canonical_directions_solve_the_generalised_eigenproblem(rng):
    hidden = rng.normal(size=(500, 2))
    x, y = (hidden @ rng.normal(size=(2, n)) + rng.normal(size=(500, n)) for n in (5, 4))
    xy = x.T @ y
    squares, axes = eigh(xy @ np.linalg.solve(y.T @ y, xy.T), x.T @ x)
    expected = (axes * np.sqrt(np.sqrt(abs(squares)) / (1 - squares)))[:, :-3:-1]
    with jax.default_matmul_precision("highest"):
        ours, _ = _canonical(jnp.float32(x), jnp.float32(y), 0, 2)
    np.testing.assert_allclose(abs(ours), abs(expected), atol=1e-4)


def test_the_shared_space_matches_unseen_people_whatever_the_source(rng):
    maps = rng.normal(size=(2, 5, 6, 2 * 40))

    def cues(view, people, offset):
        values = people @ maps[view] + rng.normal(size=(5, len(people), 80)) + offset
        return profile.Cues(*jnp.float32(values.reshape(5, -1, 2, 40)))

    people, sources = rng.normal(size=(400, 6)), np.arange(400) % 2
    cameras = (2 * sources - 1)[:, None] * 9.0
    both = (cues(view, people, cameras) for view in (0, 1))
    space = profile.fit_shared_space(*both, sources, jnp.ones(2), size=32)
    unseen = rng.normal(size=(12, 6))
    frontal = jax.vmap(space.of_frontal)(cues(0, unseen, 0))
    scores = jax.vmap(space.of_profile)(cues(1, unseen, 0)) @ frontal.T
    assert scores.argmax(axis=1).tolist() == list(range(12))


@pytest.mark.slow
def test_mugshots_put_landmarks_on_the_same_rows_and_look_right(graph, shoot):
    @jax.jit
    def cut(image):
        at = fp.locate(graph, image)
        points = to_pixels(mugshot_frame(graph.shape, at), at.landmarks)
        return profile.mugshot(graph.shape, image, at), points

    photos = [fp.read_image(shoot(0, pose)[0]) for pose in [(0, 0, 12), (-85, 0, 0)]]
    (_, front), (left, side), (mirrored, _) = map(cut, [*photos, photos[1][:, ::-1]])
    nose, chin, root = map(graph.shape.names.index, ("nose_tip", "chin", "nose_root"))
    assert np.abs(front - side)[[nose, chin, root], 1].max() < 1.5
    assert abs(front[nose, 0] - 31.5) < 1.5 and side[nose, 0] > 50
    assert abs(left - mirrored).mean() < 0.03
