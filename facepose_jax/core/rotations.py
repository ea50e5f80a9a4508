"""Head rotations. Axes: x to the image's right, y up, z towards the camera."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.maths import EXACT, safe_angle, safe_sqrt


def _turn(angle: Float[Array, ""], source: int, target: int) -> Float[Array, "3 3"]:
    """The rotation that tips axis `source` towards axis `target`."""
    cos, sin = jnp.cos(angle), jnp.sin(angle)
    rows = [[jnp.full_like(cos, i == j) for j in range(3)] for i in range(3)]
    rows[source][source] = rows[target][target] = cos
    rows[target][source], rows[source][target] = sin, -sin
    return jnp.array(rows)


def _chain(*turns: Float[Array, "3 3"]) -> Float[Array, "3 3"]:
    return jnp.einsum("ij,jk,kl->il", *turns, precision=EXACT)


def pose_to_rotation(pose: Float[Array, "3"]) -> Float[Array, "3 3"]:
    """`R_yaw · R_pitch · R_roll` for (yaw, pitch, roll) in radians.

    Positive yaw turns the nose to the image's right, positive pitch looks up, and positive roll
    is clockwise on screen for a frontal face.
    """
    return _chain(_turn(pose[0], 2, 0), _turn(pose[1], 2, 1), _turn(pose[2], 1, 0))


def rotation_to_pose(r: Float[Array, "3 3"]) -> Float[Array, "3"]:
    """The inverse of `pose_to_rotation`, for pitch within ±90°."""
    pitch = safe_angle(r[1, 2], safe_sqrt(r[0, 2] ** 2 + r[2, 2] ** 2))
    return jnp.stack([safe_angle(r[0, 2], r[2, 2]), pitch, safe_angle(-r[1, 0], r[1, 1])])


def view_to_rotation(view: Float[Array, "3"]) -> Float[Array, "3 3"]:
    """`R_spin · R_elevation · R_azimuth` for (azimuth, elevation, spin) in radians.

    Spin is the clockwise turn within the image, which a crop can undo. Azimuth and elevation say
    from where the head is seen, so they alone decide how it looks. For a frontal face the three
    are yaw, pitch and roll; in profile, pitch has become spin.
    """
    return _chain(_turn(view[2], 1, 0), _turn(view[1], 2, 1), _turn(view[0], 2, 0))


def rotation_to_view(r: Float[Array, "3 3"]) -> Float[Array, "3"]:
    """The inverse of `view_to_rotation`, for elevation within ±90°."""
    elevation = safe_angle(-r[2, 1], safe_sqrt(r[0, 1] ** 2 + r[1, 1] ** 2))
    return jnp.stack([safe_angle(-r[2, 0], r[2, 2]), elevation, safe_angle(r[0, 1], r[1, 1])])


def pose_to_view(pose: Float[Array, "3"]) -> Float[Array, "3"]:
    """(yaw, pitch, roll) to (azimuth, elevation, spin)."""
    return rotation_to_view(pose_to_rotation(pose))


def view_to_pose(view: Float[Array, "3"]) -> Float[Array, "3"]:
    """(azimuth, elevation, spin) to (yaw, pitch, roll)."""
    return rotation_to_pose(view_to_rotation(view))
