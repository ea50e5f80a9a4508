"""Signed distances and ray casting around a head, for drawing occluders. Units are face widths."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from facepose_jax.core.maths import safe_sqrt
from facepose_jax.core.placement import Placement, flatten
from facepose_jax.core.random import RandomStream
from facepose_jax.core.rotations import pose_to_rotation, rotation_to_view
from facepose_jax.core.sampling import sample
from facepose_jax.graph.shape import FaceShape

Image = Float[Array, "height width"]
Point = Float[Array, "2"]
Vector = Float[Array, "3"]
_HULL_SIDES = 20


class HeadView(NamedTuple):
    """An image in coordinates about the head's origin, with y down.

    Attributes:
        x, y: each pixel's position.
        pixel: a pixel's width.
        points: the landmarks.
        seen: each node's visibility.
        skin: the face's typical gray value.
    """

    shape: FaceShape
    image: Image
    background: Image
    x: Image
    y: Image
    pixel: Float[Array, ""]
    rotation: Float[Array, "3 3"]
    points: Float[Array, "nodes 2"]
    seen: Float[Array, " nodes"]
    skin: Float[Array, ""]

    def node(self, name: str, offset: tuple[Array | float, ...] = (0.0, 0.0, 0.0)) -> Point:
        """A landmark, moved by `offset` along the head's own axes."""
        moved = flatten(self.rotation, jnp.array([offset]))[0]
        return self.points[self.shape.names.index(name)] + moved

    def shows(self, name: str) -> Float[Array, ""]:
        """1 if the head does not hide the node, else 0."""
        return (self.seen[self.shape.names.index(name)] > 0).astype(self.x.dtype)

    def inside(self, distance: Image) -> Image:
        """The anti-aliased coverage of a shape whose signed distance is negative inside."""
        return jnp.clip(0.5 - distance / (1.3 * self.pixel), 0, 1)

    def to_segment(self, start: Point, end: Point) -> Image:
        """The distance to a line segment."""
        x, y, (dx, dy) = self.x - start[0], self.y - start[1], end - start
        along = jnp.clip((x * dx + y * dy) / (dx * dx + dy * dy + 1e-9), 0, 1)
        return jnp.sqrt((x - along * dx) ** 2 + (y - along * dy) ** 2 + 1e-12)

    def to_hull(self, points: Float[Array, "n 2"]) -> Image:
        """The signed distance to a polygon around the points' convex hull."""
        angles = np.linspace(0, 2 * np.pi, _HULL_SIDES, endpoint=False)
        normals = jnp.asarray(np.stack([np.cos(angles), np.sin(angles)], 1), self.x.dtype)
        reach = jnp.max(points @ normals.T, axis=0)
        distance = jnp.full_like(self.x, -jnp.inf)
        for (cos, sin), limit in zip(normals, reach, strict=True):
            distance = jnp.maximum(distance, cos * self.x + sin * self.y - limit)
        return distance

    def along(self, origin: Point, axis: Vector) -> Image:
        """The component along a head's axis of each pixel's offset from `origin`, at its depth."""
        turned = self.rotation @ axis
        return (self.x - origin[0]) * turned[0] - (self.y - origin[1]) * turned[1]

    def on_plane(self, origin: Point, first: Vector, second: Vector) -> tuple[Image, Image]:
        """Where each pixel's ray meets the plane through `origin`, along its two axes."""
        (ax, ay), (bx, by) = flatten(self.rotation, jnp.stack([first, second]))
        area = ax * by - ay * bx
        area = jnp.where(area < 0, -1, 1) * jnp.maximum(jnp.abs(area), 1e-3)
        x, y = self.x - origin[0], self.y - origin[1]
        return (x * by - y * bx) / area, (y * ax - x * ay) / area

    def on_ellipsoid(self, centre: Point, radii: Vector) -> tuple[list[Image], Image, Image]:
        """Where each ray first meets an ellipsoid with the head's axes.

        Returns:
            The point's offsets from `centre` along those axes, its depth towards the camera, and
            about the signed distance to the outline.
        """
        starts = [self.along(centre, axis) for axis in jnp.eye(3, dtype=self.x.dtype)]
        ray = self.rotation[2]
        a = jnp.sum((ray / radii) ** 2)
        b = sum(start * ray[i] / radii[i] ** 2 for i, start in enumerate(starts))
        nearest = sum((start / radii[i]) ** 2 for i, start in enumerate(starts)) - b * b / a
        depth = safe_sqrt((1 - nearest) / a) - b / a
        offsets = [start + depth * ray[i] for i, start in enumerate(starts)]
        return offsets, depth, (safe_sqrt(nearest) - 1) * radii.mean()

    def waves(self, stream: RandomStream, frequency: Array | float) -> Image:
        """A smooth random pattern of about unit spread, in radians a face width."""
        (a, b), (c, d), (e, f) = stream.normal(frequency, 3, 2)
        first, second, third = stream.uniform(0, 2 * jnp.pi, 3)
        warp = 1.5 * _wave(e * self.x + f * self.y + third)
        return _wave(a * self.x + b * self.y + first + warp) + _wave(
            c * self.x + d * self.y + second - warp
        )

    def cloth(self, stream: RandomStream, tone: Array) -> Image:
        """Plain, printed or photo-textured material around a gray `tone`, unevenly lit."""
        printed = jnp.clip(stream.log_uniform(0.5, 5) * self.waves(stream, 22.0), -1, 1)
        tone = jnp.abs(tone + stream.chance(0.25) * stream.uniform(0.03, 0.3) * printed)
        tone += stream.chance(0.3) * stream.uniform(0.3, 1) * (self.background - tone)
        return tone * (1 + stream.uniform(0.02, 0.16) * self.waves(stream, 4.0))


def _wave(angle: Array) -> Array:
    """A cubic likeness of a cosine, which XLA's CPU code computes several times faster."""
    turns = angle / (2 * jnp.pi)
    triangle = 4 * jnp.abs(turns - jnp.floor(turns) - 0.5) - 1
    return triangle * (1.5 - 0.5 * triangle * triangle)


def stripes(position: Image, period: Array | float) -> Image:
    """Smooth stripes from -1 to 1."""
    return _wave(2 * jnp.pi * position / period)


def head_view(
    shape: FaceShape,
    image: Image,
    background: Image,
    placement: Placement,
    landmarks: Float[Array, "nodes 2"],
) -> HeadView:
    """The view of a head that `placement` and `landmarks` put in `image`."""
    rotation = pose_to_rotation(placement.pose)
    y, x = jnp.indices(image.shape, image.dtype)
    x, y = (x - placement.centre[0]) / placement.size, (y - placement.centre[1]) / placement.size
    seen = shape.visibility(rotation_to_view(rotation))
    skin = jnp.average(sample(image, landmarks), weights=seen + 1e-3)
    points = (landmarks - placement.centre[None]) / placement.size
    return HeadView(
        shape, image, background, x, y, 1 / placement.size, rotation, points, seen, skin
    )
