"""Head rotations. Axes: x to the image's right, y up, z towards the camera."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from facepose_jax.core.maths import EXACT, safe_angle, safe_sqrt


def _plane_rotation(angle: Float[Array, ""], source: int, target: int) -> Float[Array, "3 3"]:
    """The rotation by `angle` from axis `source` towards axis `target`."""
    cos, sin = jnp.cos(angle), jnp.sin(angle)
    rows = [[jnp.full_like(cos, i == j) for j in range(3)] for i in range(3)]
    rows[source][source] = rows[target][target] = cos
    rows[target][source], rows[source][target] = sin, -sin
    return jnp.array(rows)


def _compose(*rotations: Float[Array, "3 3"]) -> Float[Array, "3 3"]:
    return jnp.einsum("ij,jk,kl->il", *rotations, precision=EXACT)


def pose_to_rotation(pose: Float[Array, "3"]) -> Float[Array, "3 3"]:
    """Convert a head pose in Euler angles to a rotation matrix, `R_yaw · R_pitch · R_roll`.

    Args:
        pose: (yaw, pitch, roll) in radians. Positive yaw turns the nose to the image's right,
            positive pitch looks up, and positive roll is clockwise on screen for a frontal face.

    Returns:
        The matrix that takes column vectors from the head's axes to the camera's: x to the image's
        right, y up, z towards the camera.

    Examples:
        >>> rotation = fp.core.pose_to_rotation(jnp.radians(jnp.array([30.0, 0, 0])))
        >>> nose = rotation @ jnp.array([0.0, 0, 1])
        >>> print(f"{nose[0]:.2f} to the right, {nose[2]:.2f} forward")
        0.50 to the right, 0.87 forward
    """
    return _compose(
        _plane_rotation(pose[0], 2, 0),
        _plane_rotation(pose[1], 2, 1),
        _plane_rotation(pose[2], 1, 0),
    )


def rotation_to_pose(r: Float[Array, "3 3"]) -> Float[Array, "3"]:
    """Convert a rotation matrix to Euler angles: the inverse of `pose_to_rotation`.

    Args:
        r: the rotation from the head's axes to the camera's.

    Returns:
        (yaw, pitch, roll) in radians, with pitch within ±90°.
    """
    pitch = safe_angle(r[1, 2], safe_sqrt(r[0, 2] ** 2 + r[2, 2] ** 2))
    return jnp.stack([safe_angle(r[0, 2], r[2, 2]), pitch, safe_angle(-r[1, 0], r[1, 1])])


def view_to_rotation(view: Float[Array, "3"]) -> Float[Array, "3 3"]:
    """`R_spin · R_elevation · R_azimuth` for (azimuth, elevation, spin) in radians.

    See `pose_to_view` for the meaning of the three.
    """
    return _compose(
        _plane_rotation(view[2], 1, 0),
        _plane_rotation(view[1], 2, 1),
        _plane_rotation(view[0], 2, 0),
    )


def rotation_to_view(r: Float[Array, "3 3"]) -> Float[Array, "3"]:
    """The inverse of `view_to_rotation`, for elevation within ±90°."""
    elevation = safe_angle(-r[2, 1], safe_sqrt(r[0, 1] ** 2 + r[1, 1] ** 2))
    return jnp.stack([safe_angle(-r[2, 0], r[2, 2]), elevation, safe_angle(r[0, 1], r[1, 1])])


def pose_to_view(pose: Float[Array, "3"]) -> Float[Array, "3"]:
    """Split a head pose into the viewing direction and the in-plane rotation.

    Azimuth and elevation say from where the head is seen, so they alone decide how it looks. Spin
    is the clockwise rotation within the image, which a crop can undo. For a frontal face the three
    are yaw, pitch and roll; in profile, pitch has become spin.

    Args:
        pose: (yaw, pitch, roll) in radians.

    Returns:
        (azimuth, elevation, spin) in radians, with elevation within ±90°.

    Examples:
        >>> profile_looking_up = jnp.radians(jnp.array([90.0, 20, 0]))
        >>> jnp.degrees(fp.core.pose_to_view(profile_looking_up)).round().astype(int).tolist()
        [90, 0, -20]
    """
    return rotation_to_view(pose_to_rotation(pose))


def view_to_pose(view: Float[Array, "3"]) -> Float[Array, "3"]:
    """Convert a viewing direction and in-plane rotation to a pose: the inverse of `pose_to_view`.

    Args:
        view: (azimuth, elevation, spin) in radians.

    Returns:
        (yaw, pitch, roll) in radians, with pitch within ±90°.
    """
    return rotation_to_pose(view_to_rotation(view))
