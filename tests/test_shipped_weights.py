"""Each shipped part meets a bound on rendered heads, and misses it when that part alone is damaged.

The measures are continuous, so a few photos are enough. The parts after the graph are given the
true landmarks, so retraining the graph does not move their figures.
"""

from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import facepose_jax as fp
from facepose_jax.core import pose_to_rotation, stack, take, to_gray
from facepose_jax.graph.shape import lay_graph
from facepose_jax.recognition.defaults import profile_parts

PEOPLE = 8
YAWS = 0, 45, -45, 88, -88
FRONTAL, HALF, OTHER_HALF, PROFILE, OTHER_PROFILE = range(len(YAWS))


class Weights(NamedTuple):
    graph: fp.graph.FaceGraph
    describer: fp.features.Describer
    linear: fp.implicit.Prior
    piecewise: fp.implicit.Prior
    space: fp.profile.SharedSpace
    to_profile: fp.profile.Synthesizer
    to_frontal: fp.profile.Synthesizer
    head: fp.synthetic.HeadModel


class Photos(NamedTuple):
    """Leading axes are (people, yaws)."""

    images: np.ndarray
    locations: fp.Location
    visible: np.ndarray


@pytest.fixture(scope="module")
def shipped():
    recognizer, parts = fp.default_recognizer(), profile_parts()
    return Weights(
        recognizer.graph,
        recognizer.describer,
        recognizer.kind("linear").prior,
        recognizer.kind("piecewise").prior,
        fp.default_recognizer("profile").describer.space,
        parts.to_profile,
        parts.to_frontal,
        fp.default_head_model(),
    )


@pytest.fixture(scope="module")
def photos(shoot, graph):
    """Every photo has its own light, expression and background."""

    @jax.jit
    def labelled(shape, photo, truth):
        extent = jnp.array(photo.shape[1::-1], photo.dtype)
        location = lay_graph(shape, truth.placement, truth.landmarks, jnp.ones(()), extent)
        return Photos(to_gray(photo), location, truth.visible)

    def one(person, view):
        pose, seed = (YAWS[view], 0, 0), person * len(YAWS) + view
        return labelled(graph.shape, *shoot(person, pose, seed=seed, variety=0.7))

    return stack(stack(one(p, view) for view in range(len(YAWS))) for p in range(PEOPLE))


# Weights are arguments, so the shipped and the damaged ones share each compilation.
search, refine = jax.jit(fp.graph.search), jax.jit(fp.graph.refine)
describe, mugshot = jax.jit(fp.describe), jax.jit(fp.profile.mugshot)
synthesize = jax.jit(fp.profile.Synthesizer.__call__)


def each(function, *batches):
    """`function` of one photo after another, so that one compilation serves any batch."""
    if batches[0].ndim == 2:
        return function(*batches)
    return stack(each(function, *take(batches, i)) for i in range(len(batches[0])))


def searched(graph, images):
    return each(lambda image: take(jax.device_get(search(graph, image)[0]), 0), images)


def located(graph, images):
    return each(lambda image, start: refine(graph, image, start), images, searched(graph, images))


def rough_centre_error(weights, photos):
    """In face widths, before refining."""
    true = photos.locations.placement
    offsets = searched(weights.graph, photos.images).centre - true.centre
    return np.mean(np.linalg.norm(offsets, axis=-1) / true.size)


def rough_pose_error(weights, photos):
    """In degrees, before refining."""
    poses = np.stack([searched(weights.graph, photos.images).pose, photos.locations.pose])
    found, true = np.asarray(jax.jit(jax.vmap(jax.vmap(pose_to_rotation)))(poses.reshape(2, -1, 3)))
    cosines = (np.sum(found * true, axis=(1, 2)) - 1) / 2
    return np.degrees(np.arccos(np.clip(cosines, -1, 1))).mean()


def landmark_error(graph, photos, *, polished):
    """In face widths, of the visible nodes that the polisher moves, or of the others."""
    images, true, visible = photos
    distances = np.linalg.norm(located(graph, images).landmarks - true.landmarks, axis=-1)
    chosen = np.isin(np.arange(visible.shape[-1]), graph.polisher.nodes) == polished
    return np.mean(distances / true.placement.size[..., None], where=visible & chosen)


def refined_node_error(weights, photos):
    return landmark_error(weights.graph, photos, polished=False)


def error_left_by_polishing(weights, photos):
    """As a share of the error without it, since a better refiner would meet any fixed bound."""
    graphs = weights.graph, replace(weights.graph, polisher=zeroed(weights.graph.polisher))
    after, before = (landmark_error(graph, photos, polished=True) for graph in graphs)
    return after / before


def visibility_error(weights, photos):
    """The share of nodes that are wrongly called hidden or visible."""
    return np.mean(located(weights.graph, photos.images).hidden == photos.visible)


def described(describer, photos):
    return each(lambda image, at: describe(describer, image, at), photos.images, photos.locations)


def separation(scores):
    """Genuine less impostor scores, in the latter's spread. Axes are (probed, views, enrolled)."""
    scores = np.asarray(scores)
    own = np.broadcast_to(np.eye(PEOPLE, dtype=bool)[:, None], scores.shape)
    return (scores[own].mean() - scores[~own].mean()) / (scores[~own].std() + 1e-9)


@jax.jit
def scores_from_one_view(kind, enrolled, probes):
    people = fp.gallery.enroll(kind, take(enrolled, np.s_[:, None]))
    return jax.vmap(fp.gallery.score, (None, 0))(people, probes)


def across(kind, faces, pairs):
    """The scores of each (enrolled, probed) pair of views."""
    each_pair = [
        scores_from_one_view(kind, take(faces, np.s_[:, enrolled]), take(faces, np.s_[:, [probed]]))
        for enrolled, probed in pairs
    ]
    return np.concatenate(each_pair, axis=1)


NEIGHBOURS = (FRONTAL, HALF), (FRONTAL, OTHER_HALF), (HALF, PROFILE), (OTHER_HALF, OTHER_PROFILE)
QUARTER_TURNS = (FRONTAL, PROFILE), (FRONTAL, OTHER_PROFILE)
OPPOSITES = (
    (HALF, OTHER_HALF), (PROFILE, OTHER_PROFILE), (OTHER_PROFILE, HALF), (PROFILE, OTHER_HALF),
)  # fmt: skip


def template_separation(weights, photos):
    """Of the features as they are, 45° apart."""
    faces = described(weights.describer, photos)
    return separation(across(fp.gallery.Templates(), faces, NEIGHBOURS))


def prior_separation(name, pairs):
    """Of people who are enrolled with this prior from the first view of each pair."""

    def measure(weights, photos):
        kind = fp.gallery.Adapted(getattr(weights, name))
        return separation(across(kind, described(weights.describer, photos), pairs))

    return measure


def shared_space_separation(weights, photos):
    """Of frontal faces and profiles, by the shared space's nodes alone."""
    describer = fp.profile.ProfileDescriber(weights.describer, weights.graph.shape, weights.space)
    faces = described(describer, take(photos, np.s_[:, [FRONTAL, PROFILE, OTHER_PROFILE]]))
    places = faces.features[:, :, len(weights.graph.shape.names) :].reshape(PEOPLE, 3, 2, -1)
    return separation(np.einsum("pvsf,qsf->pvq", places[:, 1:], places[:, 0]) / 2)


def synthesis_error(name, source, target):
    """A made face's squared error from its own person's, over that from anybody's."""

    def measure(weights, photos):
        images, locations, _ = take(photos, np.s_[:, [source, target]])
        cut = each(lambda image, at: mugshot(weights.graph.shape, image, at), images, locations)
        made = each(lambda image: synthesize(getattr(weights, name), image), cut[:, 0])
        errors = np.mean((made[:, None] - cut[None, :, 1])[..., 8:56, 16:48] ** 2, axis=(2, 3))
        return np.diag(errors).mean() / errors.mean()

    return measure


def smooth_variation(weights, _):
    """How far neighbouring vertices move together from person to person, in centimetres."""
    modes, triangles = jax.device_get((weights.head.identity, weights.head.triangles))
    modes = modes - modes.mean(axis=1, keepdims=True)
    together = np.sum(modes[:, triangles[:, 0]] * modes[:, triangles[:, 1]], axis=(0, 2))
    return np.sqrt(max(together.mean(), 0))


def weakest_expression(weights, _):
    """The least that an expression moves its landmark the way that it should, in centimetres."""
    head = jax.device_get(weights.head)
    smile, jaw, pucker, brows = (
        dict(zip(head.names, offsets[head.nodes], strict=True)) for offsets in head.expression
    )
    return min(
        smile["mouth_left"][0] - smile["mouth_right"][0],
        -jaw["chin"][1],
        pucker["mouth_right"][0] - pucker["mouth_left"][0],
        min(brows["left_brow_inner"][1], brows["right_brow_inner"][1]),
    )


def zeroed(part):
    return jax.tree.map(np.zeros_like, part)


def shuffled(axis):
    """Each of a part's arrays in a random order along `axis`."""

    def shuffle(array):
        return np.random.default_rng(0).permutation(np.array(array), axis)

    return lambda part: jax.tree.map(shuffle, part)


def below(limit):
    return -np.inf, limit


def above(limit):
    return limit, np.inf


class Check(NamedTuple):
    part: str
    measure: Callable[[Weights, Photos], float]
    bound: tuple[float, float]
    damage: Callable


# Each damage is the milder of zeroing and shuffling. Most shuffles give each node, or in the
# synthesizers each row, another's weights.
CHECKS = [
    Check("graph.scanner", rough_centre_error, below(0.18), shuffled(-1)),
    Check("graph.pose_grid", rough_pose_error, below(15), shuffled(-1)),
    Check("graph.refiner", refined_node_error, below(0.025), zeroed),
    Check("graph.polisher", error_left_by_polishing, below(0.9), zeroed),
    Check("graph.shape.visibility_table", visibility_error, below(0.12), shuffled(0)),
    Check("describer.bank.frequencies", template_separation, above(3.9), shuffled(0)),
    Check("describer.population.coefficients", template_separation, above(3.9), shuffled(0)),
    Check("describer.whitening", template_separation, above(3.9), shuffled(0)),
    Check("describer.nuisances", template_separation, above(3.9), shuffled(1)),
    Check("linear.factors", prior_separation("linear", QUARTER_TURNS), above(2.9), shuffled(0)),
    Check("linear.mirror.reflections", prior_separation("linear", OPPOSITES), above(2.8), zeroed),
    Check(
        "piecewise.factors", prior_separation("piecewise", QUARTER_TURNS), above(2.9), shuffled(0)
    ),
    Check(
        "piecewise.mirror.reflections", prior_separation("piecewise", OPPOSITES), above(2.8), zeroed
    ),
    Check("space.frontal", shared_space_separation, above(3.8), shuffled(0)),
    Check("space.profile", shared_space_separation, above(3.8), shuffled(0)),
    Check("space.mixing", shared_space_separation, above(3.8), shuffled(0)),
    Check("to_profile", synthesis_error("to_profile", FRONTAL, PROFILE), below(0.8), shuffled(0)),
    Check("to_frontal", synthesis_error("to_frontal", PROFILE, FRONTAL), below(0.82), shuffled(0)),
    Check("head.identity", smooth_variation, (0.5, 1.1), shuffled(1)),
    Check("head.expression", weakest_expression, above(0.3), zeroed),
]
every_part = pytest.mark.parametrize("check", CHECKS, ids=attrgetter("part"))


@every_part
def test_the_shipped_part_meets_its_bound(shipped, photos, check):
    low, high = check.bound
    assert low < check.measure(shipped, photos) < high


@pytest.mark.slow
@every_part
def test_the_damaged_part_misses_its_bound(shipped, photos, check):
    damaged = eqx.tree_at(attrgetter(check.part), shipped, replace_fn=check.damage)
    figure, (low, high) = check.measure(damaged, photos), check.bound
    assert figure <= low or figure >= high
