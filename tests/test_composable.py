"""Each public core function under jit, vmap and grad, in both precisions and strict promotion."""

import inspect
from dataclasses import replace
from pathlib import Path

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import facepose_jax as fp
from experiments.calls import calls

CALLS = calls(1)
PACKAGES = fp.core, fp.gabor, fp.implicit, fp.graph, fp.features, fp.hmm, fp.profile, fp.gallery
# These run on the host, or make settings from plain numbers.
UNTRACED = {
    "stack",
    "take",
    "gabor_bank",
    "yaw_pieces",
    "five_point_alignment",
    "pose_alignment",
    "train_graph",
    "checkpoints",
    "rprop",
    "shard",
}
STEP = 1e-7
FACES = [fp.read_image(Path(__file__).with_name("version_1") / f"{n}.png") for n in (0, 2)]
START = fp.Placement(np.float32([0.3, 0.1, 0.1]), np.float32([48, 48]), np.float32(40))
# Away from a face the refiner is chaotic: no step is small enough, and rounding moves its result.
for name, arguments in {
    "graph.refine": (FACES[0], START),
    "graph.track": (FACES[0], START),
    "graph.locate": (FACES[0],),
    "graph.locate_faces": (np.hstack(FACES),),
    "graph.locate_in_box": (FACES[0], np.float32([20, 20, 76, 76])),
}.items():
    CALLS[name] = CALLS[name]._replace(arguments=(fp.default_recognizer().graph, *arguments))
# The argument to batch, where the last one would not change the result.
BATCHED = {"features.fit_describer": 1, "profile.fit_shared_space": 1}
# Its result depends on shapes and names alone.
CONSTANT = {"features.measure_mirror"}
EIGENVECTORS = {"features.fit_describer", "profile.fit_shared_space", "profile.eigenspace"}


def continuous(x):
    return jnp.issubdtype(x.dtype, jnp.inexact)


def cast(tree, floats):
    def one(x):
        wanted = np.result_type(floats, 1j) if jnp.iscomplexobj(x) else floats
        return np.asarray(x, wanted) if continuous(x) else x

    return jax.tree.map(one, tree)


def noise_like(x, rng):
    noise = rng.normal(size=x.shape) + (1j * rng.normal(size=x.shape) if jnp.iscomplexobj(x) else 0)
    return noise.astype(x.dtype)


def another(x):
    if jnp.issubdtype(x.dtype, jax.dtypes.prng_key):
        return jax.random.fold_in(x, 1)
    factors = np.random.default_rng(0).uniform(0.8, 1, x.shape)
    return (factors * x).astype(x.dtype) if continuous(x) else x


def determined(result):
    """Rounding picks an eigenvector's sign, and all of it beyond the rank of a few examples."""
    if isinstance(result, fp.profile.SharedSpace):
        # Its leading directions are nearly tied, so rounding also turns them among themselves.
        layers = [layer.weight[..., :3] for layer in result.frontal + result.profile]
        return [np.linalg.norm(x, axis=(-2, -1)) for x in (*layers, result.mixing[..., -3:])]
    return jax.tree.map(np.abs, result)


def directions(call):
    """Each value moves in proportion to its size, so that weights and variances stay positive."""
    rng = np.random.default_rng(0)
    return [
        jax.tree.map(lambda x: noise_like(x, rng) * np.asarray(x) if continuous(x) else x, argument)
        if index in call.smooth
        else None
        for index, argument in enumerate(call.arguments)
    ]


def along(function):
    """A random sum of the results after a move by t, and its slope, for a batch of t."""

    def total(t, arguments, towards):
        def move(x, direction):
            return x + t.astype(x.dtype) * direction if continuous(x) else x

        moved = [
            a if d is None else jax.tree.map(move, a, d)
            for a, d in zip(arguments, towards, strict=True)
        ]
        rng, results = (
            np.random.default_rng(1),
            filter(continuous, jax.tree.leaves(function(*moved))),
        )
        # People who are not valid score -inf.
        return sum(
            jnp.sum(jnp.where(x == -jnp.inf, 0, x) * noise_like(x, rng)).real for x in results
        )

    return jax.jit(jax.vmap(jax.value_and_grad(total), (0, None, None)))


def degenerate(arguments):
    """With blank images, zero jets and zero features; with one view; with everything masked."""

    def changed(face, array):
        def one(x):
            if isinstance(x, fp.Face):
                return face(x)
            signal = isinstance(x, np.ndarray) and x.shape[-1:] >= (32,) and continuous(x)
            return array(x) if signal else x

        return [one(argument) for argument in arguments]

    def first_view(face):
        weights = face.weights.copy()
        weights[..., 1:, :] = 0
        return replace(face, weights=weights)

    return [
        changed(lambda face: replace(face, features=0 * face.features), np.zeros_like),
        changed(lambda face: first_view(face) if face.weights.ndim > 1 else face, np.ones_like),
        changed(lambda face: replace(face, weights=0 * face.weights), lambda x: x),
    ]


@pytest.fixture(autouse=True)
def strict():
    with jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
        yield


def test_the_table_has_every_public_function():
    public = {
        name
        for package in (*PACKAGES, fp.synthetic)
        for name in package.__all__
        if inspect.isfunction(inspect.unwrap(getattr(package, name)))
    }
    assert public - {name.split()[0].split(".")[1] for name in CALLS} == UNTRACED


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, call in CALLS.items() if call.smooth])
def test_gradients_match_finite_differences_and_stay_finite(name):
    call, slopes = CALLS[name], {}
    towards = directions(call)
    for floats in (np.float64, np.float32):
        arguments, moves, t = cast((call.arguments, towards, np.array([0, -STEP, STEP])), floats)
        with jax.enable_x64(floats is np.float64):
            line = along(call.function)
            values, slope = map(np.asarray, line(t, arguments, moves))
            assert values.dtype == floats
            if floats is np.float64:
                difference = (values[2] - values[1]) / (2 * STEP)
            for special in degenerate(arguments):
                assert np.isfinite(line(0 * t, special, moves)).all()
        slopes[floats] = slope[0]
    assert difference != 0 and slopes[np.float64] == pytest.approx(difference, rel=1e-4)
    # Differences in float32 are mostly rounding, so its gradient answers to those in float64.
    assert slopes[np.float32] == pytest.approx(difference, rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, call in CALLS.items() if not call.smooth])
def test_the_others_batch_and_keep_their_precision(name):
    call = CALLS[name]
    # The batched and the single call share this one trace.
    single = jax.jit(call.function)
    for floats in (np.float64, np.float32):
        with jax.enable_x64(floats is np.float64):
            arguments = cast(call.arguments, floats)
            results = filter(continuous, jax.tree.leaves(single.eval_shape(*arguments)))
            assert {x.dtype for x in results} == {np.dtype(floats)}

    index = BATCHED.get(name, len(arguments) - 1)
    before, varied, after = arguments[:index], arguments[index], arguments[index + 1 :]
    rows = varied, jax.tree.map(another, varied)
    batched = jax.jit(jax.vmap(single, (*[None] * len(before), 0, *[None] * len(after))))
    batch = jax.tree.map(lambda *x: jnp.stack(x), *rows)
    together = jax.device_get(batched(*before, batch, *after))
    singly = fp.core.stack(single(*before, row, *after) for row in rows)
    chex.assert_tree_all_finite(together)
    chex.assert_trees_all_equal_shapes_and_dtypes(together, singly)
    if name in EIGENVECTORS:
        together, singly = determined(together), determined(singly)
    chex.assert_trees_all_close(together, singly, rtol=1e-3, atol=1e-3)
    # Rows that were alike would hide a mix-up between them.
    alike = all(np.allclose(*x, rtol=1e-3, atol=1e-3) for x in jax.tree.leaves(singly))
    assert alike == (name in CONSTANT)


@pytest.mark.slow
def test_a_match_scores_gradient_reaches_everything_that_led_to_it():
    recognizer, (_, image, _) = fp.default_recognizer(), CALLS["graph.refine"].arguments
    kind, (_, views) = recognizer.kind("linear"), CALLS["implicit.adapt"].arguments

    def score(image, offsets, turn, describer, views, graph):
        at = fp.locate(graph, image)
        placement = replace(at.placement, pose=at.pose + turn)
        at = replace(at, landmarks=at.landmarks + offsets, placement=placement)
        people = fp.gallery.enroll(kind, jax.tree.map(lambda x: x[None], views))
        return fp.gallery.score(people, fp.describe(describer, image, at))[0]

    pulls = jax.jit(jax.grad(score, range(5)))
    rest = np.zeros((47, 2), "f4"), np.zeros(3, "f4"), recognizer.describer, views, recognizer.graph
    *first, describer, enrolled = pulls(image, *rest)
    for pull in (*first, *jax.tree.leaves((describer.bank, enrolled))):
        assert np.isfinite(pull).all() and np.abs(pull).max() > 0
    assert all(np.isfinite(x).all() for x in jax.tree.leaves(pulls(0 * image, *rest)))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["graph.locate_faces", "graph.locate_in_box", "graph.track"])
def test_the_other_ways_to_locate_trace_a_gradient_to_the_pixels(name):
    function, (graph, image, *rest), _ = CALLS[name]
    pull = jax.grad(lambda image: function(graph, image, *rest).landmarks.sum())
    # A gradient that is all zeros would need none of the filters.
    assert "convolution" in jax.jit(pull).lower(image).as_text()


@pytest.mark.slow
@pytest.mark.slow
def test_a_match_scores_gradient_reaches_the_network_and_the_hmm():
    joint, frontals, profiles, _ = CALLS["profile.identification_loss"].arguments
    faces = jax.vmap(lambda image: fp.gallery.as_frames(image.T))

    def score(joint, common):
        views = jax.tree.map(lambda x: x[:, None], faces(frontals))
        kinds = fp.gallery.Joint(joint), fp.gallery.Hmms(common, iterations=1)
        return sum(
            fp.gallery.score(fp.gallery.enroll(k, views), faces(profiles))[0, 0] for k in kinds
        )

    network, common = jax.jit(jax.grad(score, (0, 1)))(joint, joint.prototype)
    assert not any(np.any(pull) for pull in jax.tree.leaves(network.prototype))
    for pull in (*jax.tree.leaves(network.network), *common.moves, common.emissions.variances):
        assert np.isfinite(pull).all() and np.abs(pull).max() > 0
