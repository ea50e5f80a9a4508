"""Restores a blurred photo with an identity loss, through locating, alignment and the network."""

from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from matplotlib.figure import Figure

import facepose_jax as fp
from experiments.findings import Findings, table
from experiments.pretrained import recognizer_of
from facepose_jax.core import take
from facepose_jax.core.sampling import blur

_PIXELS, _BLUR, _IDENTITY_WEIGHT = 144, 3.0, 2e-4
_blurred = jax.vmap(partial(blur, sigma=_BLUR), 2, 2)


def describe(recognizer: fp.Recognizer, image: Array) -> fp.Face:
    """The face is located anew in every image, so the gradient moves its landmarks too."""
    return recognizer.describer(image, fp.locate(recognizer.graph, fp.core.to_gray(image)))


def likeness(recognizer: fp.Recognizer, image: Array, references: fp.Face) -> Array:
    """The image's score with each of some stacked faces."""
    people = fp.gallery.enroll(fp.gallery.Mean(), take(references, np.s_[:, None]))
    return fp.gallery.score(people, describe(recognizer, image))


def _photos() -> list[Array]:
    """Three photos of one rendered head."""
    model, keys = fp.default_head_model(), jax.random.split(jax.random.key(3), 4)
    head = jax.jit(fp.synthetic.random_head)(model, keys[0])
    shoot = jax.jit(
        partial(fp.synthetic.random_photo, shape=(_PIXELS,) * 2, face_share=0.5, variety=0.2)
    )
    poses = np.radians(np.float32([(15, 0, 0), (-10, 5, 0), (0, -8, 0)]))
    return [shoot(model, head, *own)[0] for own in zip(poses, keys[1:], strict=True)]


def run(_: str, network: Path | None = None, steps: int = 40) -> Findings:
    recognizer, (sharp, *others) = recognizer_of(network), _photos()
    # The loss sees the first of these. The second checks the result.
    references = fp.core.stack(r.face for r in fp.examine(others, recognizer=recognizer))
    given, optimiser = _blurred(sharp), optax.adam(0.004, eps=1e-7)

    def loss(image: Array, recognizer: fp.Recognizer, weight: float) -> tuple[Array, Array]:
        scores = likeness(recognizer, image, references)
        return jnp.mean((_blurred(image) - given) ** 2) + weight * (1 - scores[0]), scores

    slope = jax.jit(jax.grad(loss, has_aux=True))

    def restored(weight: float) -> Array:
        image, state = given, optimiser.init(given)
        for _ in range(steps):
            updates, state = optimiser.update(slope(image, recognizer, weight)[0], state)
            image = (image + updates).clip(0, 1)
        return image

    images = {
        "Blurred": given,
        "Restored without": restored(0.0),
        "With the identity loss": restored(_IDENTITY_WEIGHT),
        "The sharp photo": sharp,
    }
    figure, rows = Figure((11, 2.6), layout="constrained"), []
    *frames, last = figure.subplots(1, len(images) + 1, subplot_kw={"xticks": [], "yticks": []})
    for axes, (title, image) in zip(frames, images.items(), strict=True):
        scores = slope(image, recognizer, 0.0)[1]
        error = 255 * jnp.sqrt(jnp.mean((image - sharp) ** 2))
        rows.append([title, *(f"{score:.2f}" for score in scores), f"{error:.1f}"])
        axes.imshow(image)
        axes.set_title(title, fontsize="medium")
    pull = slope(given, recognizer, 1.0)[0] - slope(given, recognizer, 0.0)[0]
    last.imshow(np.linalg.norm(pull, axis=2), cmap="magma")
    last.set_title("The identity loss's gradient", fontsize="medium")
    heads = ["Image", "Score with the reference", "With a third photo", "RMS error, of 255"]
    return Findings([table(f"After {steps} steps", heads, rows)], figure)
