"""Heads made from single everyday photos, so that each person can be re-posed and relit."""

from dataclasses import replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from PIL import Image

import facepose_jax as fp
from experiments import data
from experiments.training.london_fit import NEARNESS, ict_model
from experiments.training.london_heads import SHORT_HAIR, london_heads
from facepose_jax.core.maths import smoothstep
from facepose_jax.core.random import RandomStream
from facepose_jax.core.rotations import pose_to_rotation
from facepose_jax.core.sampling import blur, sample, to_gray
from facepose_jax.core.trees import stack
from facepose_jax.features import Crop
from facepose_jax.graph import FaceGraph, Location, Portrait
from facepose_jax.graph.training.portraits import portrait
from facepose_jax.synthetic.head import Head, HeadModel, in_face_widths, vertex_normals
from facepose_jax.synthetic.raster import blend
from facepose_jax.synthetic.rendering import to_screen
from facepose_jax.synthetic.texture import unwrap

_CROP = Crop(pixels=256, span=2.7)
# In face widths: how far a model-labelled landmark may be from the head's own.
_LANDMARK_ERROR = 0.008
_DARKEST = 0.03


class OpenHead(NamedTuple):
    """One person of `open_faces`.

    Attributes:
        shade: the log of the gray texture, with the photo's light still in it.
        photo: the photo itself.
    """

    identity: Array
    expression: Array
    shade: Array
    hair_style: Array
    photo: Portrait


def _fitted_shape(model: HeadModel, at: Location, key: Array) -> tuple[Array, Array]:
    """The identity and expression that fit the landmarks. What they leave open is drawn."""

    def misses(weights: Array) -> Array:
        nodes = model.vertices(weights[4:], 0.5 * weights[:4])[model.nodes]
        turned = in_face_widths(nodes) @ pose_to_rotation(at.pose).T
        offsets = to_screen(turned, at.placement, NEARNESS)[:, :2] - at.landmarks
        return (at.visibility[:, None] * offsets).ravel() / (_LANDMARK_ERROR * at.placement.size)

    drawn = jnp.pad(0.7 * jax.random.normal(key, (len(model.identity),)), (4, 0))
    slopes = jax.jacfwd(misses)(drawn)
    normal = slopes.T @ slopes + jnp.eye(len(drawn))
    weights = drawn - jnp.linalg.solve(normal, slopes.T @ misses(drawn))
    return weights[4:], jnp.clip(0.5 * weights[:4], 0, 1.2)


def _spread_out(values: Array, known: Array) -> Array:
    """`values` smoothed where they are known, and continued from there to everywhere."""
    sums = [
        sum(weight * blur(x, sigma) for sigma, weight in ((6, 1), (20, 0.03), (70, 0.001)))
        for x in (known * values, known)
    ]
    return sums[0] / (sums[1] + 1e-9)


@jax.jit
def _open_head(
    graph: FaceGraph, model: HeadModel, surface: tuple, photo: tuple, donor: Array, key: Array
) -> OpenHead:
    """What the photo hides comes from its other side, or else from the `donor`'s texture."""
    (image, at), stream = photo, RandomStream(key)
    identity, expression = _fitted_shape(model, at, stream.key())
    vertices, rotation = model.vertices(identity, expression), pose_to_rotation(at.pose)
    pixels = to_screen(in_face_widths(vertices) @ rotation.T, at.placement, NEARNESS)[:, :2]
    facing = vertex_normals(vertices, model.triangles) @ rotation[2]
    x, y, z = model.mean.T
    middle = smoothstep(jnp.abs(x), 5, 3.5) * smoothstep(z, 7, 8) * smoothstep(y, -7, -6)
    far_side = smoothstep(x * rotation[2, 0], -0.6, -1.8)
    trust = jnp.maximum(middle * (1 - far_side), smoothstep(facing, 0.3, 0.55))
    trust *= smoothstep(z, 2, 4) * smoothstep(y, -9, -7.5)
    known = blend(trust[:, None], *surface)[..., 0].clip(0, 1)
    seen = jnp.log(sample(image, blend(pixels, *surface)) + _DARKEST)
    mirrored = (1 - known) * known[:, ::-1]
    seen, known = known * seen + mirrored * seen[:, ::-1], known + mirrored
    donor = jnp.log(to_gray(donor) + _DARKEST)
    rest = donor + _spread_out(seen / (known + 1e-9) - donor, known)
    cut = portrait(graph.shape, image, at.landmarks, pose=at.pose)
    shade = (seen + (1 - known) * rest).astype("f2")
    return OpenHead(identity, expression, shade, stream.uniform(0, 1, 8), cut)


def _upright(result: fp.Result) -> tuple[np.ndarray, Location]:
    # One size, so that there is one shape to compile.
    image = np.asarray(Image.open(result.photo).convert("L"), np.float32)[:320, :320] / 255
    image = np.pad(image, [(0, 320 - length) for length in image.shape], "edge")
    return jax.jit(_CROP)(image, result.location)


def open_heads(graph: FaceGraph) -> OpenHead:
    """Each face that `graph` is sure of, and that is neither covered nor in profile."""
    model, donors = jax.device_put(ict_model()), london_heads("train").texture
    surface, recognizer = jax.jit(unwrap)(model), replace(fp.default_recognizer(), graph=graph)
    usable = (
        result
        for result in fp.examine([data.root() / "open_faces"], recognizer=recognizer)
        if result.location is not None
        and result.location.confidence > 0.75
        and result.covered < 0.15
        and abs(result.location.pose[0]) < np.radians(50)
    )
    return stack(
        _open_head(graph, model, surface, _upright(x), donors[i % len(donors)], jax.random.key(i))
        for i, x in enumerate(usable)
    )


def on_another_day(heads: OpenHead, rest: Array, index: Array, key: Array) -> tuple[Head, Array]:
    """One person with other shadows, wrinkles, hair and expression, and that expression.

    Args:
        heads: everybody. Other people lend the light on their faces, and at times their mouths.
        rest: each texel's place on the mean head.
        index: the person.
        key: the source of all randomness.
    """
    stream = RandomStream(key)
    lender, second = (stream.index(len(heads.shade)) for _ in range(2))
    own, lent, more = (heads.shade[i].astype("f4") for i in (index, lender, second))
    # Most of what differs between a face's two sides is the light.
    lopsided = stream.uniform(-1, 0) * (own - own[:, ::-1]) / 2
    light = stream.normal(0.35) * (lent - more) + stream.normal(0.5) * (more - more[:, ::-1]) / 2
    shade = own + lopsided
    shade += stream.uniform(-0.35, 0.5) * (shade - _smoothed(shade, 2)) + _smoothed(light, 4)

    x, y, z = jnp.abs(rest[..., 0]), rest[..., 1], rest[..., 2]
    other_mouth = stream.chance(0.45)
    mouth = other_mouth * smoothstep(jnp.hypot(x / 3.2, (y + 3.5) / 1.5), 1.15, 0.7)
    eyes = stream.chance(0.3) * smoothstep(jnp.hypot((x - 3.15) / 1.5, (y - 3.5) / 0.7), 1.1, 0.6)
    change = lent - shade
    shade += (mouth + eyes) * (z > 6) * (change - _smoothed(change, 8))
    expression = heads.expression[jnp.where(other_mouth > 0, lender, index)]

    # A bright face would be burnt out by the renderer's lamps.
    texture = jnp.maximum(jnp.exp(shade) - _DARKEST, 0)
    texture *= jnp.minimum(0.55 / texture[100:170, 216:296].mean(), 1)
    style = jnp.where(stream.chance(0.3), stream.uniform(0, 1, 8), heads.hair_style[index])
    # Without modelled hair, the photo's own hairline shows.
    style = jnp.where(stream.chance(0.55), jnp.array(SHORT_HAIR._replace(volume=0)), style)
    hair = jnp.full(3, texture[35:55, 200:312].mean() * stream.log_uniform(0.7, 1.2))
    return Head(heads.identity[index], texture[..., None], hair, style), expression


def _smoothed(texture: Array, cell: int) -> Array:
    """Without the details of about `cell` texels and less."""
    rows, columns = texture.shape
    coarse = texture.reshape(rows // cell, cell, columns // cell, cell).mean(axis=(1, 3))
    return jax.image.resize(blur(coarse, 1.0), texture.shape, "linear")
