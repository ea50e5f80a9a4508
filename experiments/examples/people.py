"""Photos to learn from and unseen ones: London's if FACEPOSE_DATA is set, else procedural heads."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
import optax
from PIL import Image

import facepose_jax as fp
from experiments import data
from facepose_jax.core import stack, take

PIXELS = 160
# Each person has five photos across yaw, then five more from another occasion.
FIRST, LATER = np.arange(5), np.arange(5, 10)
ERROR_HEADS = ["Rank-1 error, one photo enrolled", "three photos"]


class Photos(NamedTuple):
    """With leading axes (people, views)."""

    images: np.ndarray
    locations: fp.Location


def _london(split: str) -> np.ndarray:
    def read(path: os.PathLike) -> np.ndarray:
        return fp.read_image(Image.open(path).resize((PIXELS, PIXELS)))

    return np.array([list(map(read, data.london(name))) for name in data.people("london", split)])


def _procedural(split: str) -> np.ndarray:
    model, new_head = fp.default_head_model(), jax.jit(fp.synthetic.random_head)
    shoot = jax.jit(partial(fp.synthetic.random_photo, shape=(PIXELS, PIXELS), variety=0.5))

    def views(person: int) -> list[jax.Array]:
        head, keys = (
            new_head(model, jax.random.key(person)),
            jax.random.split(jax.random.key(person), 10),
        )
        poses = np.radians(np.float32([(yaw, 0, 0) for yaw in np.tile(data.LONDON_YAWS, 2)]))
        return [
            fp.core.to_gray(shoot(model, head, *own)[0]) for own in zip(poses, keys, strict=True)
        ]

    return np.array([views(person + 1000 * (split == "test")) for person in range(50)])


@data.cached
def example_photos(source: str, split: str) -> Photos:
    images = _london(split) if source == "london" else _procedural(split)
    locate = partial(jax.jit(fp.locate), fp.default_recognizer().graph)
    return Photos(images, stack(stack(map(locate, own)) for own in images))


def training_and_unseen(split: str) -> tuple[Photos, Photos]:
    """For split "train", half of the training people stand in for the unseen ones."""
    source = "london" if "FACEPOSE_DATA" in os.environ else "procedural"
    training = example_photos(source, "train")
    if split == "train":
        return take(training, np.s_[::2]), take(training, np.s_[1::2])
    return training, example_photos(source, "test")


def describe_all(extractor: fp.features.Extractor, photos: Photos) -> fp.Face:
    """The faces, as (people, views)."""
    return jax.lax.map(lambda own: jax.vmap(extractor)(*own), photos)


def identification_loss(kind: fp.gallery.PersonModel, faces: fp.Face) -> jax.Array:
    """Enrol each person from all their faces but the last, and ask whose that one is."""
    views, probes = take(faces, np.s_[:, :-1]), take(faces, np.s_[:, -1])
    scores = fp.gallery.score(fp.gallery.enroll(kind, views), probes)
    # Standardised, the scores cannot lower the loss by all drawing together.
    logits = 2 * jax.nn.standardize(scores, epsilon=1e-8)
    return optax.softmax_cross_entropy_with_integer_labels(logits, np.arange(len(logits))).mean()


def _sample(photos: Photos, rng: np.random.Generator, enrolled: int) -> Photos:
    """Some people, all with the same views from one occasion and then a probe from the other."""
    who = rng.permutation(len(photos.images))[:16, None]
    views = np.append(rng.permutation(FIRST)[:enrolled], rng.choice(LATER))
    return take(photos, (who, (views + 5 * rng.integers(2)) % 10))


def train(
    loss: Callable[[Any, Photos], jax.Array],
    start: Any,
    photos: Photos,
    *,
    steps: int,
    rate: float,
    enrolled: int,
) -> tuple[Any, list[float]]:
    """Adam on any pytree of floats, such as an equinox module, and the loss at each step."""
    optimiser = optax.adam(optax.cosine_decay_schedule(rate, steps))

    @jax.jit
    def step(model: Any, state: Any, batch: Photos) -> tuple[Any, Any, jax.Array]:
        value, gradient = jax.value_and_grad(loss)(model, batch)
        updates, state = optimiser.update(gradient, state)
        return optax.apply_updates(model, updates), state, value

    model, state, losses = start, optimiser.init(start), []
    rng = np.random.default_rng(0)
    for _ in range(steps):
        batch = _sample(photos, rng, enrolled)
        model, state, value = step(model, state, batch)
        losses.append(float(value))
    return model, losses


def rank1_errors(kind: fp.gallery.PersonModel, faces: fp.Face) -> list[str]:
    """On the later photos, with the frontal photo enrolled, and then with three."""
    probes = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), take(faces, np.s_[:, LATER]))
    truth = np.arange(len(faces.angles)).repeat(len(LATER))
    score = jax.jit(lambda views: fp.gallery.score(fp.gallery.enroll(kind, views), probes))
    galleries = (take(faces, np.s_[:, views]) for views in ([2], [1, 2, 3]))
    return [f"{fp.metrics.rank_error(score(views), truth).value:.1%}" for views in galleries]
