"""A call of each public core function, on small or on large random inputs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import facepose_jax as fp
from facepose_jax import features, gabor, gallery, graph, hmm, implicit, profile, synthetic
from facepose_jax.core.trees import take

Call = tuple[Callable[..., Any], tuple]


def _like(function: Callable[..., Any], *arguments: Any) -> Any:
    """Stands in for a result, without compiling anything."""
    return jax.tree.map(lambda x: np.ones(x.shape, x.dtype), jax.eval_shape(function, *arguments))


def _call(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[str, Call]:
    name = f"{function.__module__.split('.')[1]}.{function.__qualname__}"
    return name, (partial(function, **options), arguments)


def calls(scale: int) -> dict[str, Call]:
    """Photos are 96·scale by 128·scale, and there are 4·scale² people with 4·scale views."""
    rng, key, recognizer = (
        np.random.default_rng(0),
        jax.random.key(0),
        fp.default_recognizer("profile"),
    )
    random = lambda *shape: rng.random(shape, np.float32)  # noqa: E731
    finder, both = recognizer.graph, recognizer.describer
    shape, describer, kind = finder.shape, both.describer, recognizer.kind("profile").adapted
    image, count, bank = random(96 * scale, 128 * scale), 4 * scale**2, gabor.gabor_bank()
    start = fp.Placement(random(3), np.float32([60, 50]), np.float32(50))
    points = np.asarray(start.project(shape.nodes))
    at = fp.Location(start, points, random(47), random(4), np.float32(1))
    everybody = fp.Face(*(random(count, 4 * scale, *own) for own in [(47, 32), (2,), (47,)]))
    views, probes = take(everybody, 0), take(everybody, np.s_[:, 0])
    linear, pieces, jet = (
        gallery.Implicit(fp.LinearBasis(2)),
        kind.prior.basis,
        np.complex64(random(40)),
    )
    people, measured = (
        _like(gallery.enroll, kind, everybody),
        _like(features.measure, describer.bank, image, at),
    )
    mugshots, frames = random(count, 64, 64), random(32 * scale, 64)
    model = _like(partial(hmm.initial_hmm, states=16), mugshots)
    network = _like(lambda: profile.untrained_synthesizer(key, "profile", mugshots[0]))
    joint = _like(partial(profile.untrained_joint, variances=True), key, model)
    eigen = _like(lambda: profile.untrained_eigenmugshots(*[profile.eigenspace(mugshots, 3)] * 2))
    pairs = _like(
        jax.vmap(
            lambda _: jax.tree.map(
                lambda x: x[0], profile.cues(shape, describer, image, at, measured)
            )
        ),
        mugshots,
    )
    heads = fp.default_head_model()
    head = _like(synthetic.random_head, heads, key)
    return dict([
        _call(gabor.transform, bank, image),
        _call(gabor.jets, bank, image, points),
        _call(gabor.displacement, bank, jet, jet),
        _call(gabor.magnitude_similarity, jet, jet),
        _call(gabor.phase_similarity, bank, jet, jet),
        _call(fp.fit, pieces, views.angles, views.features),
        _call(implicit.adapt, kind.prior, views),
        _call(implicit.cluster_poses, probes.angles, count=3),
        _call(implicit.keep_components, views, count=2),
        _call(implicit.fit_analysis, pieces, views.angles, views.features[..., :2]),
        _call(implicit.learn_prior, linear.basis, everybody, key, steps=2),
        _call(fp.locate, finder, image),
        _call(fp.locate_faces, finder, image, faces=4),
        _call(fp.locate_in_box, finder, image, np.float32([20, 20, 90, 90])),
        _call(graph.search, finder, image),
        _call(graph.refine, finder, image, start),
        _call(fp.track, finder, image, start),
        _call(fp.from_landmarks, shape, points, image_shape=image.shape),
        _call(graph.portrait, shape, image, points),
        _call(features.measure, describer.bank, image, at),
        _call(features.distil, describer, measured),
        _call(fp.describe, describer, image, at),
        _call(hmm.column_strips, image),
        _call(hmm.block_dct, image),
        _call(hmm.initial_hmm, mugshots, states=16),
        _call(hmm.log_likelihood, model, frames),
        _call(hmm.posteriors, model, frames),
        _call(hmm.viterbi, model, frames),
        _call(hmm.baum_welch, model, mugshots),
        _call(profile.mugshot, shape, image, at),
        _call(profile.ProfileDescriber.__call__, both, image, at),
        _call(profile.fit_shared_space, pairs, pairs, np.zeros(count, np.int32), jnp.ones(1)),
        _call(profile.eigenspace, mugshots, components=3),
        _call(profile.Eigenmugshots.__call__, eigen, mugshots[0]),
        _call(profile.squared_error, network, mugshots, mugshots),
        _call(profile.identification_loss, joint, mugshots, mugshots, np.arange(count)),
        _call(gallery.enroll, kind, everybody),
        _call(gallery.add, people, everybody),
        _call(gallery.put, people, np.arange(count), everybody),
        _call(gallery.remove, people, np.arange(2)),
        _call(gallery.select, people, np.arange(2)),
        _call(gallery.score, people, probes),
        _call(gallery.top_k, people, probes, k=3),
        _call(gallery.fit_compact, linear, everybody, probes, key, dimensions=3),
        _call(synthetic.random_head, heads, key),
        _call(synthetic.random_photo, heads, head, start.pose, key, shape=image.shape),
    ])  # fmt: skip
