"""The paper's systems, each as its checkpoints and a way to score with one."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

import facepose_jax as fp
from facepose_jax import hmm, profile
from facepose_jax.gallery import Hmms, Joint, PersonModel, as_frames

STATES, EVERY, ITERATIONS, COMPONENTS = 16, 5, 200, 60
_KEY = partial(jax.random.key, 0)
_blocks = partial(hmm.block_dct, size=8, step=4, order=3)
Frames = Callable[[Array], Array]


class System(NamedTuple):
    """`scores(network, both sides of the frontals, profiles)` gives (profiles, frontals)."""

    checkpoints: list[tuple[int, Any]]
    scores: Callable[[Any, Array, Array], Array]


def as_faces(frames: Frames, images: Array) -> fp.Face:
    one = lambda image: as_frames(frames(image))  # noqa: E731
    return jax.vmap(one if images.ndim == 3 else jax.vmap(one))(images)


def enrol_synthesized(
    kind: PersonModel, frames: Frames, network: Any, frontals: Array
) -> fp.gallery.Gallery:
    return fp.gallery.enroll(kind, as_faces(frames, jax.vmap(jax.vmap(network))(frontals)))


def enrol_jointly(joint: profile.JointModel, frontals: Array) -> fp.gallery.Gallery:
    return fp.gallery.enroll(Joint(joint), as_faces(hmm.column_strips, frontals))


@partial(jax.jit, static_argnums=1)
def _by_hmms(
    kind: PersonModel, frames: Frames, network: Any, frontals: Array, profiles: Array
) -> Array:
    gallery = enrol_synthesized(kind, frames, network, frontals)
    return fp.gallery.score(gallery, as_faces(frames, profiles))


@jax.jit
def _jointly(joint: profile.JointModel, frontals: Array, profiles: Array) -> Array:
    return fp.gallery.score(enrol_jointly(joint, frontals), as_faces(hmm.column_strips, profiles))


@jax.jit
def _by_distance(network: profile.Eigenmugshots, frontals: Array, profiles: Array) -> Array:
    expected = jax.vmap(jax.vmap(network.weights))(frontals).mean(axis=1)
    return -jnp.sum((jax.vmap(network.target.project)(profiles)[:, None] - expected) ** 2, axis=-1)


@partial(jax.jit, static_argnums=(0, 2))
def common_hmm(frames: Frames, profiles: Array, states: int | tuple[int, int]) -> hmm.Hmm:
    sequences = jax.vmap(frames)(profiles)
    return hmm.baum_welch(hmm.initial_hmm(sequences, states), sequences)


def _trained(loss: Callable[..., Array], start: Any, *examples: Array, **options: Any) -> list[Any]:
    networks = profile.checkpoints(loss, start, *examples, every=EVERY, **options)
    return list(zip(range(EVERY, ITERATIONS + 1, EVERY), networks, strict=False))


def _both_criteria(
    joint: profile.JointModel, frontals: Array, profiles: Array, people: Array, means: Array
) -> Array:
    """The squared error keeps the means near the person's while identification moves them."""
    loss = profile.identification_loss(joint, frontals, profiles, people)
    return loss + 100 * profile.mean_error(joint, frontals, means)


def systems(
    frontals: np.ndarray, profiles: np.ndarray, people: np.ndarray
) -> Iterator[tuple[str, System]]:
    """Trained on these pairs of mugshots."""
    common = common_hmm(hmm.column_strips, profiles, STATES)
    one_d = partial(_by_hmms, Hmms(common), hmm.column_strips)
    start = profile.untrained_synthesizer(_KEY(), profiles.mean(axis=0), target="profile")
    rows = _trained(profile.squared_error, start, frontals, profiles)
    yield "row MLP, 1D HMM", System(rows, one_d)
    two_d = Hmms(common_hmm(_blocks, profiles, (8, 8)))
    yield "row MLP, pseudo-2D HMM", System(rows[3::4], partial(_by_hmms, two_d, _blocks))

    spaces = (profile.eigenspace(images, COMPONENTS) for images in (frontals, profiles))
    eigen = _trained(
        profile.squared_error, profile.untrained_eigenmugshots(*spaces), frontals, profiles
    )
    yield "eigenmugshots, Euclidean", System(eigen, _by_distance)
    yield "eigenmugshots, 1D HMM", System(eigen, one_d)

    adapt = partial(hmm.baum_welch, common, iterations=5, relevance=1.0, means_only=True)
    means = jax.jit(jax.vmap(adapt))(profiles.swapaxes(1, 2)[:, None]).emissions.means
    joints = _trained(profile.mean_error, profile.untrained_joint(_KEY(), common), frontals, means)
    yield "joint", System(joints, _jointly)
    for name, variances in ("joint, trained to identify", False), ("the same with variances", True):
        joints = _trained(
            _both_criteria, profile.untrained_joint(_KEY(), common, variances=variances),
            frontals, profiles, people, means, optimiser=optax.adam(3e-3), batch=(48, _KEY()),
        )  # fmt: skip
        yield name, System(joints, _jointly)
