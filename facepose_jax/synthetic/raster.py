"""A z-buffer rasteriser for triangle meshes."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from facepose_jax.core.maths import safe_divide
from facepose_jax.core.sampling import pixel_grid

_FRAGMENTS_PER_PASS = 32768


def _barycentric(corners: Float[Array, "*n 3 k"], x: Array, y: Array) -> tuple[Array, Array, Array]:
    """Barycentric coordinates of (x, y). One is negative outside, or in a degenerate triangle."""
    (ax, bx, cx), (ay, by, cy) = ([corners[..., i, j] for i in range(3)] for j in range(2))
    area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
    b = safe_divide((x - ax) * (cy - ay) - (cx - ax) * (y - ay), area)
    c = safe_divide((bx - ax) * (y - ay) - (x - ax) * (by - ay), area)
    return jnp.where(area == 0, -1, 1 - b - c), b, c


def _depth_at(corners: Float[Array, "*n 3 3"], x: Array, y: Array) -> tuple[Array, Array]:
    """Whether (x, y) lies in each triangle, and the triangle's z there."""
    a, b, c = _barycentric(corners, x, y)
    inside = jnp.minimum(a, jnp.minimum(b, c)) >= -1e-5
    return inside, a * corners[..., 0, 2] + b * corners[..., 1, 2] + c * corners[..., 2, 2]


def rasterize(
    corners: Float[Array, "triangles 3 3"], shape: tuple[int, int]
) -> tuple[Int[Array, "height width"], Float[Array, "height width 3"]]:
    """Find each pixel's nearest triangle (largest z; -1 for none) and barycentric coordinates.

    Corners are (x, y, z) with x and y in pixels. The cost is the summed area of the triangles'
    bounding boxes, so one code path suits any resolution.
    """
    height, width = shape
    fixed = jax.lax.stop_gradient(corners)
    last = jnp.array([[width - 1, height - 1]], fixed.dtype)
    low = jnp.maximum(jnp.ceil(fixed[..., :2].min(axis=1)), 0).astype(jnp.int32)
    high = jnp.minimum(jnp.floor(fixed[..., :2].max(axis=1)), last).astype(jnp.int32)
    sides = jnp.maximum(high - low + 1, 0)
    counts = sides[:, 0] * sides[:, 1]
    ends = jnp.cumsum(counts, dtype=jnp.int32)
    # Depth and triangle index are packed in one integer, so one scatter-max is the z-buffer test.
    bits = len(corners).bit_length()
    far, near = fixed[..., 2].min(), fixed[..., 2].max()
    levels = safe_divide(jnp.asarray(2.0 ** (30 - bits), fixed.dtype), near - far)

    def draw(index: Array, buffer: Array) -> Array:
        fragment = index * _FRAGMENTS_PER_PASS + jnp.arange(_FRAGMENTS_PER_PASS, dtype=jnp.int32)
        # Counting the triangles that end before each fragment is faster than a binary search.
        ended = jnp.zeros_like(fragment).at[jnp.maximum(ends - fragment[0], 0)].add(1, mode="drop")
        triangle = jnp.minimum(jnp.cumsum(ended, dtype=jnp.int32), len(corners) - 1)
        row, column = jnp.divmod(ends[triangle] - 1 - fragment, jnp.maximum(sides[triangle, 0], 1))
        x, y = low[triangle, 0] + column, low[triangle, 1] + row
        inside, z = _depth_at(fixed[triangle], x.astype(fixed.dtype), y.astype(fixed.dtype))
        packed = (jnp.maximum((z - far) * levels, 0).astype(jnp.int32) << bits) | triangle
        packed = jnp.where(inside & (fragment < ends[-1]), packed, -1)
        return buffer.at[y * width + x].max(packed, mode="drop")

    passes = -(-ends[-1] // _FRAGMENTS_PER_PASS)
    empty = jnp.full(height * width, -1, jnp.int32)
    buffer = jax.lax.fori_loop(jnp.int32(0), passes, draw, empty).reshape(shape)
    winner = jnp.where(buffer < 0, -1, buffer & ((1 << bits) - 1))
    grid = jnp.asarray(pixel_grid(height, width), corners.dtype)
    weights = jnp.stack(_barycentric(corners[winner], grid[..., 0], grid[..., 1]), axis=-1)
    return winner, jnp.where(winner[..., None] < 0, 0, weights)


def blend(
    values: Float[Array, "vertices k"],
    triangles: Int[Array, "height width 3"],
    weights: Float[Array, "height width 3"],
) -> Float[Array, "height width k"]:
    """Interpolate per-vertex `values` at each pixel, by its barycentric `weights`."""
    return sum(
        (values[triangles[..., i]] * weights[..., i, None] for i in (1, 2)),
        values[triangles[..., 0]] * weights[..., 0, None],
    )


def unoccluded(
    points: Float[Array, "n 3"], corners: Float[Array, "triangles 3 3"], *, margin: float
) -> Bool[Array, " n"]:
    """Occlusion test: whether no triangle lies more than `margin` in front of each point."""

    def check(point: Array) -> Array:
        inside, z = _depth_at(corners, point[0], point[1])
        return ~jnp.any(inside & (z > point[2] + margin))

    return jax.vmap(check)(points)
