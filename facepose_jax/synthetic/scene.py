"""Session variation between photos of one person: lighting, camera, posture and clothing."""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from facepose_jax.core.maths import unit
from facepose_jax.core.random import RandomStream, smooth_noise


class Scene(eqx.Module):
    """The conditions of one rendering.

    Attributes:
        lights: directions towards two lamps in camera axes, each scaled by its strength.
        ambient: the strength of the ambient light.
        gloss: the strength of specular highlights.
        nearness: the face's width over the camera's distance; 0 has no perspective.
        expression: weights of `HeadModel.expression`.
        follow: how far the shoulders follow the head's yaw, pitch and roll, from 0 to 1.
        glasses: thickness (0 for none), half width, half height, squareness and gray.
        shirt: the RGB colours at the vertices of the shirt's mesh.
    """

    lights: Float[Array, "*batch 2 3"]
    ambient: Float[Array, "*batch"]
    gloss: Float[Array, "*batch"]
    nearness: Float[Array, "*batch"]
    expression: Float[Array, "*batch 4"]
    follow: Float[Array, "*batch 3"]
    glasses: Float[Array, "*batch 5"]
    shirt: Float[Array, "*batch 6 25 3"]


def random_scene(key: PRNGKeyArray, *, variety: Array | float = 1.0) -> Scene:
    """Draw random lighting, perspective, expression, posture, glasses and clothing.

    Args:
        key: the source of all randomness.
        variety: from 0, for fixed soft lighting, a neutral face and no glasses, to 1, for harsh and
            varied conditions. The shirt and the shoulders' posture vary at any value.

    Returns:
        A scene for `render`.

    Examples:
        >>> scene = jax.jit(fp.synthetic.random_scene)(jax.random.key(0), variety=0.0)
        >>> float(scene.ambient), scene.expression.tolist()
        (0.5, [0.0, 0.0, 0.0, 0.0])
    """
    stream = RandomStream(key)
    default_directions = jnp.array([[-0.4, 0.5, 0.9], [0.5, 0.2, 0.9]])
    ambient = 0.5 + variety * stream.uniform(-0.3, 0.25)
    balance = 0.6 + variety * stream.uniform(-0.1, 0.4)
    strengths = (1.15 - ambient) * jnp.stack([balance, 1 - balance])
    directions = default_directions + variety * stream.normal(1.0, 2, 3) * jnp.array(
        [[1.1, 0.45, 0.3]]
    )
    shown = stream.chance(jnp.array([0.4, 0.25, 0.12, 0.2]), 4)
    worn = stream.chance(0.3 * variety)
    pattern = stream.uniform(0, 0.3) * smooth_noise(stream.key(), (6, 25), (6, 25))
    cloth = stream.uniform(0.05, 0.9) * jnp.exp(stream.normal(0.25, 1, 1, 3) + pattern[..., None])
    return Scene(
        lights=strengths[:, None] * unit(directions),
        ambient=ambient,
        gloss=0.06 + variety * stream.uniform(-0.06, 0.16),
        nearness=0.08 + variety * (stream.log_uniform(0.03, 0.35) - 0.08),
        expression=variety * shown * stream.uniform(0, jnp.array([1.0, 0.35, 0.5, 0.8]), 4),
        follow=stream.uniform(jnp.array([0.2, 0, 0]), jnp.array([1.0, 0.5, 0.9]), 3),
        glasses=jnp.stack(
            [
                worn * stream.log_uniform(0.06, 0.24),
                stream.uniform(2.3, 2.8),
                stream.uniform(1.3, 2.2),
                stream.uniform(0, 0.5),
                stream.log_uniform(0.03, 0.9),
            ]
        ),
        shirt=jnp.clip(cloth, 0, 1),
    )
