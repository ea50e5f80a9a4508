"""A call of each public core function on random inputs, for the tests and the speed benchmark."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np

import facepose_jax as fp
from facepose_jax import core, features, gabor, gallery, graph, hmm, implicit, profile, synthetic
from facepose_jax.core import take


class Call(NamedTuple):
    """`smooth` lists the arguments in which the result is continuous, and its gradient true."""

    function: Callable[..., Any]
    arguments: tuple
    smooth: tuple[int, ...]


Entry = tuple[str, Call]


def _call(
    function: Callable[..., Any], *arguments: Any, smooth: Any = None, of: str = "", **options: Any
) -> Entry:
    name = f"{function.__module__.split('.')[1]}.{function.__qualname__}"
    moving = tuple(range(len(arguments)) if smooth is None else smooth)
    return name + (of and f" of {of}"), Call(partial(function, **options), arguments, moving)


class _Inputs:
    """Photos are 64·scale by 80·scale, and there are 4·scale² people with 4·scale views."""

    def __init__(self, scale: int) -> None:
        self.rng, self.key, self.scale = np.random.default_rng(0), jax.random.key(0), scale
        recognizer = fp.default_recognizer("profile")
        self.graph, self.describer = recognizer.graph, recognizer.describer
        self.kind, self.count = recognizer.kind("profile").adapted, 4 * scale**2
        self.image, self.mugshots = (
            self.random(64 * scale, 80 * scale),
            self.random(self.count, 64, 64),
        )
        self.start = fp.Placement(self.random(3) / 2, np.float32([40, 30]), np.float32(36))
        nodes = np.asarray(self.graph.shape.nodes)
        self.points = self.start.centre + np.float32([36, -36]) * nodes[:, :2] + self.random(47, 2)
        self.at = fp.Location(
            self.start, self.points, self.random(47), self.random(4), np.float32(1)
        )
        self.everybody = self.faces(self.count, 4 * scale)
        self.views, self.probes = take(self.everybody, 0), take(self.everybody, np.s_[:, 0])

    def random(self, *shape: int) -> np.ndarray:
        return np.asarray(self.rng.uniform(0.05, 0.95, shape), np.float32)

    def faces(self, *batch: int, nodes: int = 47, features: int = 32) -> fp.Face:
        return fp.Face(*(self.random(*batch, *own) for own in [(nodes, features), (2,), (nodes,)]))

    def like(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Stands in for a result, without compiling anything."""
        shapes = jax.eval_shape(function, *arguments)
        return jax.tree.map(lambda x: (0.5 + self.random(*x.shape)).astype(x.dtype), shapes)


def _geometry(x: _Inputs) -> Iterator[Entry]:
    for convert in (core.pose_to_rotation, core.pose_to_view, core.view_to_pose):
        yield _call(convert, x.start.pose)
    yield _call(core.rotation_to_pose, x.random(3, 3))
    yield _call(core.to_gray, x.random(*x.image.shape, 3))
    yield _call(core.sample, x.image, x.points)
    yield _call(fp.Placement.project, x.start, x.graph.shape.nodes)


def _gabor(x: _Inputs) -> Iterator[Entry]:
    bank, (first, second) = gabor.gabor_bank(), x.random(2, 40) + 1j * x.random(2, 40)
    yield _call(gabor.transform, gabor.gabor_bank(scales=min(2 * x.scale, 5)), x.image)
    yield _call(gabor.jets, bank, x.image, x.points)
    yield _call(gabor.magnitude, first)
    yield _call(gabor.phase, first)
    yield _call(gabor.displacement, bank, first, second)
    yield _call(gabor.magnitude_similarity, first, second)
    yield _call(gabor.phase_similarity, bank, first, second)


def _implicit(x: _Inputs) -> Iterator[Entry]:
    prior, angles, landmarks = x.kind.prior, x.views.angles, x.views.features[:, :6, :2]
    yield _call(implicit.fit, prior.basis, angles, x.views.features)
    yield _call(implicit.ImplicitModel.__call__, prior.mean, angles[0])
    yield _call(implicit.Mirror.__call__, prior.mirror, x.views)
    yield _call(implicit.adapt, prior, x.views)
    yield _call(implicit.cluster_poses, x.random(20 * x.count, 2), count=3)
    yield _call(implicit.keep_components, x.views, count=2, smooth=())
    yield _call(implicit.fit_analysis, prior.basis, angles, landmarks)
    mapping = x.like(implicit.fit_analysis, prior.basis, angles, landmarks)
    yield _call(implicit.AnalysisMapping.__call__, mapping, x.points[:6])
    yield _call(
        implicit.learn_prior, implicit.LinearBasis(2), x.everybody, x.key, steps=2, smooth=()
    )


def _graph(x: _Inputs) -> Iterator[Entry]:
    # These jump between winners or branches. With those held fixed, the gradient is `refine`'s.
    yield _call(graph.search, x.graph, x.image, smooth=())
    yield _call(graph.locate, x.graph, x.image, smooth=())
    yield _call(graph.locate_faces, x.graph, x.image, faces=2, smooth=())
    yield _call(graph.locate_in_box, x.graph, x.image, np.float32([20, 10, 60, 50]), smooth=())
    yield _call(graph.track, x.graph, x.image, x.start, smooth=())
    yield _call(graph.refine, x.graph, x.image, x.start, passes=1, smooth=(1, 2))
    yield _call(graph.from_landmarks, x.graph.shape, x.points, image_shape=x.image.shape)
    yield _call(graph.portrait, x.graph.shape, x.image, x.points, smooth=())
    yield _call(graph.untrained_graph, x.graph.shape, x.key, smooth=())


def _features(x: _Inputs) -> Iterator[Entry]:
    describer, shape = x.describer.describer, x.graph.shape
    for function in (features.upright_angles, features.upright_landmarks):
        yield _call(function, x.at)
    yield _call(features.upright_crop, x.image, x.at, pixels=32)
    alignment = features.pose_alignment(shape, pixels=32)
    yield _call(features.Alignment.cut, alignment, x.random(*x.image.shape, 3), x.at)
    yield _call(features.measure, describer.bank, x.image, x.at)
    yield _call(features.distil, describer, x.faces(features=104))
    yield _call(features.describe, describer, x.image, x.at)
    yield _call(features.measure_mirror, shape, describer.bank, smooth=())
    yield _call(features.fit_mirror, shape, describer, x.faces(40, features=104), smooth=())
    pairs, sources = x.faces(x.count, 2, features=8), np.zeros(x.count, np.int32)
    yield _call(
        features.fit_describer, describer.bank, pairs, sources,
        source_count=1, features=2, nuisances=2, smooth=(),
    )  # fmt: skip


def _hmm(x: _Inputs) -> Iterator[Entry]:
    model, frames = (
        x.like(partial(hmm.initial_hmm, states=16), x.mugshots),
        x.random(32 * x.scale, 64),
    )
    yield _call(hmm.column_strips, x.image)
    yield _call(hmm.block_dct, x.image)
    yield _call(hmm.initial_hmm, x.mugshots, states=16)
    for function in (hmm.log_likelihood, hmm.posteriors, hmm.viterbi):
        yield _call(function, model, frames)
    yield _call(hmm.baum_welch, model, x.mugshots, iterations=2)
    blocks = x.random(16 * x.scale, 16, 6)
    nested = x.like(partial(hmm.initial_hmm, states=(4, 3), mixtures=2), blocks[None])
    yield _call(hmm.log_likelihood, nested, blocks, of="a pseudo-2D model")


def _profile(x: _Inputs) -> Iterator[Entry]:
    shape, mugshots, one = x.graph.shape, x.mugshots, x.mugshots[0]
    prototype = x.like(partial(hmm.initial_hmm, states=16), mugshots)
    space = x.like(partial(profile.eigenspace, components=3), mugshots)
    starts = [
        _call(profile.untrained_synthesizer, x.key, one, target="profile", smooth=()),
        _call(profile.untrained_joint, x.key, prototype, variances=True, smooth=()),
        _call(profile.untrained_eigenmugshots, space, space, smooth=()),
    ]
    network, joint, eigen = (x.like(call.function, *call.arguments) for _, call in starts)
    seen = shape, x.describer.describer, x.image, x.at, x.faces(features=104)
    pairs = jax.tree.map(lambda y: x.random(x.count, *y.shape[1:]), x.like(profile.cues, *seen))
    yield from starts
    yield _call(profile.mugshot, shape, x.image, x.at)
    yield _call(profile.cues, *seen, smooth=(2, 4))
    yield _call(profile.ProfileDescriber.extract, x.describer, x.image, x.at, smooth=(1, 2))
    sources, shares = np.zeros(x.count, np.int32), np.ones(1, np.float32)
    yield _call(profile.fit_shared_space, pairs, pairs, sources, shares, smooth=())
    yield _call(profile.eigenspace, mugshots, components=3, smooth=())
    # Their eigenspaces and prototype are held fixed, so only their other arguments move here.
    yield _call(profile.Eigenmugshots.__call__, eigen, one, smooth=[1])
    yield _call(profile.mean_error, joint, mugshots, x.random(x.count, 16, 1, 64), smooth=(1, 2))
    people = np.arange(x.count, dtype=np.int32)
    yield _call(profile.identification_loss, joint, mugshots, mugshots, people, smooth=(1, 2))
    yield _call(profile.squared_error, network, mugshots, mugshots)


def _gallery(x: _Inputs) -> Iterator[Entry]:
    people, linear = (
        x.like(gallery.enroll, x.kind, x.everybody),
        gallery.Implicit(implicit.LinearBasis(2)),
    )
    everyone, two = np.arange(x.count, dtype=np.int32), np.arange(2, dtype=np.int32)
    yield _call(gallery.as_frames, x.mugshots[0])
    yield _call(gallery.add, people, x.everybody)
    yield _call(gallery.join, people, people)
    yield _call(gallery.reserve, people, capacity=2 * x.count)
    yield _call(gallery.put, people, everyone, x.everybody)
    yield _call(gallery.remove, people, two)
    yield _call(gallery.select, people, two)
    yield _call(gallery.top_k, people, x.probes, k=3)
    compact = _call(
        gallery.fit_compact, linear, x.everybody, x.probes, x.key, dimensions=3, smooth=()
    )
    yield compact
    small = x.like(gallery.enroll, x.like(compact[1].function, *compact[1].arguments), x.everybody)
    yield _call(gallery.top_k, small, x.probes, k=3, of="Compact", smooth=[1])
    hmms = gallery.Hmms(x.like(partial(hmm.initial_hmm, states=4), x.views.features), iterations=2)
    fused = gallery.Fused(x.kind), x.faces(x.count, 4, nodes=49)
    yield _call(gallery.enroll, *fused, of="Fused")
    yield _call(gallery.score, x.like(gallery.enroll, *fused), take(fused[1], 0), of="Fused")
    for kind in (linear, x.kind, gallery.Templates(), gallery.Mean(), hmms):
        yield _call(gallery.enroll, kind, x.everybody, of=type(kind).__name__)
        enrolled = x.like(gallery.enroll, kind, x.everybody)
        yield _call(gallery.score, enrolled, x.probes, of=type(kind).__name__)


def _synthetic(x: _Inputs) -> Iterator[Entry]:
    model, size = fp.default_head_model(), x.image.shape
    # At the smallest scale, a part of the mesh will do.
    model = replace(model, triangles=model.triangles[: 500 * x.scale**2])
    head, scene = x.like(synthetic.random_head, model, x.key), x.like(synthetic.random_scene, x.key)
    head, scene = jax.tree.map(lambda y: y / 5, (head, scene))  # Into their documented ranges.
    yield _call(synthetic.random_head, model, x.key, smooth=())
    yield _call(synthetic.random_scene, x.key, smooth=())
    yield _call(synthetic.clutter, x.key, shape=size, smooth=())
    yield _call(synthetic.render, model, head, x.start, scene, shape=size, smooth=())
    yield _call(synthetic.random_photo, model, head, x.start.pose, x.key, shape=size, smooth=())
    photos, vertices = x.random(2, *size, 3), len(model.mean)
    fitted = 60 * x.random(2, vertices, 2), x.random(2, vertices)
    yield _call(synthetic.texture_from_photos, model, photos, *fitted, smooth=())
    yield _call(synthetic.face_shape, model, x.key, heads=1, smooth=())


def calls(scale: int) -> dict[str, Call]:
    """By name, on small inputs at a `scale` of 1."""
    inputs = _Inputs(scale)
    parts = _geometry, _gabor, _implicit, _graph, _features, _hmm, _profile, _gallery, _synthetic
    return dict(entry for part in parts for entry in part(inputs))
