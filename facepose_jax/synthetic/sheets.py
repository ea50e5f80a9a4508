"""Meshes built from grids of points: the teeth, the shirt and glasses."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from facepose_jax.synthetic.head import Mesh


def sheet(points: Float[Array, "rows columns 3"], colours: Float[Array, "... 3"]) -> Mesh:
    """Triangulate a grid of points."""
    index = np.arange(points[..., 0].size, dtype=np.int32).reshape(points.shape[:2])
    a, b, c, d = (
        i.ravel() for i in (index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:])
    )
    triangles = np.concatenate([np.stack([a, b, c], axis=1), np.stack([a, c, d], axis=1)])
    colours = jnp.broadcast_to(colours, points.shape)
    return Mesh(points.reshape(-1, 3), jnp.asarray(triangles), colours.reshape(-1, 3))


def join(*meshes: Mesh) -> Mesh:
    """One mesh of all the parts, in their order."""
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes[:-1]]).tolist()
    return Mesh(
        jnp.concatenate([mesh.vertices for mesh in meshes]),
        jnp.concatenate([mesh.triangles + i for mesh, i in zip(meshes, starts, strict=True)]),
        jnp.concatenate([mesh.colours for mesh in meshes]),
    )


def teeth(upper_lip: Float[Array, "3"]) -> Mesh:
    """The upper teeth, an arch behind the lip."""
    angle = jnp.linspace(-1.2, 1.2, 9)[None]
    drop = jnp.array([[-0.3], [-1.45]])
    x, y, z = jnp.broadcast_arrays(2.1 * jnp.sin(angle), drop, 2.6 * jnp.cos(angle) - 4.0)
    return sheet(upper_lip[None, None] + jnp.stack([x, y, z], -1), jnp.array([0.85, 0.82, 0.75]))


def shirt(colours: Float[Array, "6 25 3"]) -> Mesh:
    """The shoulders and chest, from the collar down."""
    angle = jnp.linspace(-jnp.pi, jnp.pi, 25)[None]
    half_width, half_depth, height, dip = jnp.array(
        [
            [6.0, 7.8, 15, 21, 23, 23],
            [5.5, 7.6, 10, 11, 12, 12],
            [-12.5, -13, -16, -20, -27, -60],
            [2.5, 2.5, 1.5, 0, 0, 0],
        ]
    )[..., None]
    x, z = half_width * jnp.sin(angle), half_depth * jnp.cos(angle) - 1.8
    return sheet(jnp.stack([x, height - dip * jnp.cos(angle), z], axis=-1), colours)


def _tube(path: Float[Array, "n 3"], radius: Array, colour: Float[Array, "3"]) -> Mesh:
    # Sweeping a tetrahedron gives a tube that is visible from any side, whichever way it runs.
    section = jnp.array([[1.0, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1], [1, 1, 1]])
    return sheet(path[:, None] + radius * section[None], colour)


def glasses(
    eye: Float[Array, "3"], ear: Float[Array, "3"], nose_root: Float[Array, "3"], style: Array
) -> Mesh:
    """Two rims, a bridge and two arms, around the left `eye` and `ear` and their mirror images.

    `style` is (thickness, half width, half height, squareness, gray). No thickness draws nothing.
    """
    thickness, half_width, half_height, squareness, gray = style
    angle = jnp.linspace(0, 2 * jnp.pi, 17)
    across, up = (
        jnp.sign(t) * jnp.abs(t) ** (1 - squareness) for t in (jnp.cos(angle), jnp.sin(angle))
    )
    x = 0.85 + half_width * (1 + across)
    front = jnp.maximum(nose_root[2] + 0.5, eye[2] + 1.6)
    rim = jnp.stack([x, eye[1] - 0.35 + half_height * up, front - 0.022 * x**2], axis=1)
    hinge = jnp.stack([ear[0] - 0.1, rim[1, 1], rim[0, 2] - 0.8])
    arm = jnp.stack([rim[1], hinge, ear + jnp.array([0.45, 2.3, -1.0])])
    bridge = jnp.stack([rim[7], rim[7].at[0].set(0).at[1].add(0.2)])
    mirror = jnp.array([[-1.0, 1, 1]])
    paths = [side for path in (rim, arm, bridge) for side in (path, path * mirror)]
    return join(*(_tube(path, thickness, jnp.full(3, gray)) for path in paths))
