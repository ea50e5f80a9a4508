"""ICT heads textured from London photos: the people themselves, and blends of them."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import ndimage
from tqdm import tqdm

from experiments import data
from experiments.training.london_fit import Fit, ict_model, london_fits, project
from experiments.training.mattes import foreground_matte
from facepose_jax.core.maths import smoothstep
from facepose_jax.core.random import RandomStream
from facepose_jax.core.rotations import pose_to_rotation
from facepose_jax.core.sampling import sample
from facepose_jax.core.trees import stack
from facepose_jax.synthetic.hair import HairStyle
from facepose_jax.synthetic.head import Head, HeadModel, vertex_normals
from facepose_jax.synthetic.raster import unoccluded
from facepose_jax.synthetic.texture import texture_from_photos

SHORT_HAIR = HairStyle(
    volume=0.3, length=0, fringe=0, parting=0.5, curl=0.3, hairline=0.8, over_ears=0, strands=0
)


@jax.jit
def _texture(model: HeadModel, fit: Fit, photos: Array, mattes: Array) -> tuple[Array, Array]:
    vertices = fit.vertices(model)[:5]
    placement = jax.tree.map(lambda x: x[:5], fit.placement)
    screen = project(vertices, placement)
    normals = vertex_normals(vertices[2], model.triangles)
    facing = jax.vmap(pose_to_rotation)(placement.pose)[:, 2] @ normals.T
    seen = jax.lax.map(lambda s: unoccluded(s, s[model.triangles], margin=0.03), screen)
    person = smoothstep(jax.vmap(sample)(mattes, screen[..., :2]), 0.9, 1)
    # The eyes and mouth move between photos, so the frontal one alone supplies them.
    front = smoothstep(jnp.abs(model.mean[:, 0]), 5.5, 4) * (model.mean[:, 2] > 7)
    trust = (jnp.maximum(facing, 0) ** 6).at[2].multiply(1 + 30 * front) + 1e-4 * (facing > 0)
    above_collar = model.mean[:, 1] > -11
    return texture_from_photos(model, photos, screen[..., :2], trust * seen * person * above_collar)


def _fill(texture: np.ndarray, coverage: np.ndarray) -> np.ndarray:
    """Give unseen parts the colour of the nearest seen one, smoothed."""
    nearest = ndimage.distance_transform_edt(coverage < 2e-3, return_indices=True)[1]
    filled = ndimage.gaussian_filter(texture[tuple(nearest)], (3, 3, 0))
    return np.where(coverage[..., None] < 2e-3, filled, texture)


@data.cached
def london_heads(split: str) -> Head:
    """Each person of the split, stacked in the order of `data.people`."""
    model, heads = ict_model(), []
    for person, fit in tqdm(london_fits(split).items(), "Texturing"):
        photos = np.stack([data.read_rgb(path) for path in data.london(person)[:5]])
        mattes = np.stack([foreground_matte(photo)[0] for photo in photos])
        texture = _fill(*jax.device_get(_texture(model, fit, photos, mattes)))
        hair = np.median(texture[15:45].reshape(-1, 3), axis=0)
        heads.append(Head(fit.identity, texture, hair, np.array(SHORT_HAIR, np.float32)))
    return stack(heads)


def blended_head(
    heads: Head, key: Array, share: float | None = None, most_kept: float = 0.9
) -> Head:
    """A random ICT shape and hair style, with the textures of two of `heads`.

    By default the `share` of the second is random and small. Up to `most_kept` of the shape is the
    first one's.
    """
    stream = RandomStream(key)
    first, second = (stream.index(len(heads.identity)) for _ in range(2))
    share = stream.uniform() ** 2 / 2 if share is None else share
    mixed = jax.tree.map(lambda x: (1 - share) * x[first] + share * x[second], heads)
    kept = stream.uniform(0, most_kept)
    identity = kept * heads.identity[first]
    identity += jnp.sqrt(1 - kept**2) * stream.normal(1.0, identity.size)
    return Head(identity, mixed.texture, mixed.hair_colour, stream.uniform(0, 1, 8))
