"""Draws a head, with exact landmarks, visibility and pose."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from facepose_jax.core.maths import EXACT, smoothstep, unit
from facepose_jax.core.placement import Placement
from facepose_jax.core.rotations import pose_to_rotation
from facepose_jax.core.sampling import sample
from facepose_jax.synthetic import sheets
from facepose_jax.synthetic.hair import hair_mesh
from facepose_jax.synthetic.head import Head, HeadModel, Mesh, in_face_widths, vertex_normals
from facepose_jax.synthetic.raster import blend, rasterize, unoccluded
from facepose_jax.synthetic.scene import Scene
from facepose_jax.synthetic.texture import texture_points

_NECK_JOINT = (0.0, -0.4, -0.42)
# In face widths. Skin less than this far in front of a landmark does not occlude it.
OCCLUSION_MARGIN = 0.04


class Rendering(eqx.Module):
    """A rendered head and its ground truth.

    Attributes:
        image: RGB in [0, 1], black where there is no person.
        matte: the alpha channel: how much of each pixel the person covers.
        landmarks: the (x, y) of each of the model's nodes, hidden ones too.
        visible: which landmarks the head itself does not hide; hair and glasses don't count.
        placement: the pose, centre and size that were drawn.
    """

    image: Float[Array, "*batch height width 3"]
    matte: Float[Array, "*batch height width"]
    landmarks: Float[Array, "*batch nodes 2"]
    visible: Bool[Array, "*batch nodes"]
    placement: Placement

    def over(self, background: Float[Array, "height width 3"]) -> Float[Array, "height width 3"]:
        """Composite the person over a background.

        Args:
            background: RGB in [0, 1], of the image's size.

        Returns:
            The RGB composite.
        """
        return self.image + (1 - self.matte[..., None]) * background


def to_screen(
    turned: Float[Array, "n 3"], placement: Placement, nearness: Array | float
) -> Float[Array, "n 3"]:
    """Project rotated points, in face widths, to (x, y) pixels; their depth is kept."""
    x, y, z = turned.T
    zoom = placement.size / (1 - nearness * z)
    return jnp.stack([placement.centre[0] + zoom * x, placement.centre[1] - zoom * y, z], axis=1)


def _articulate(points: Array, body: Array, pose: Array, follow: Array) -> Float[Array, "n 3"]:
    """Linear blend skinning: `body` is each point's weight on the shoulders, against the head."""
    head, shoulders = pose_to_rotation(pose), pose_to_rotation(pose * follow)
    joint = jnp.array([_NECK_JOINT])
    lag = jnp.matmul(points - joint, (shoulders - head).T, precision=EXACT)
    return jnp.matmul(points, head.T, precision=EXACT) + body[:, None] * lag


def _shade(albedo: Array, normals: Array, gloss: Array, scene: Scene) -> Array:
    """Blinn-Phong shading, with wrapped diffuse lighting."""
    light, shine = scene.ambient * (1 + 0.2 * normals[..., 1]), jnp.zeros_like(gloss)
    for lamp in scene.lights:
        strength = jnp.linalg.norm(lamp)
        halfway = unit(unit(lamp) + jnp.array([0.0, 0, 1]))
        # Skin scatters light a little way past the shadow's edge.
        light += jnp.maximum(normals @ lamp + 0.15 * strength, 0) / 1.15
        shine += strength * jnp.maximum(normals @ halfway, 0) ** 24
    return albedo * light[..., None] + (2 * scene.gloss * gloss * shine)[..., None]


def render(
    model: HeadModel,
    head: Head,
    placement: Placement,
    scene: Scene,
    *,
    shape: tuple[int, int],
    oversample: int = 1,
) -> Rendering:
    """Render a head with a z-buffer, and give its exact landmarks and their visibility.

    Args:
        model: the morphable model.
        head: the person.
        placement: the head's pose, and its position and size in pixels.
        scene: the lighting, perspective, expression and clothing.
        shape: (height, width) in pixels.
        oversample: antialias with `oversample`² samples per pixel.

    Returns:
        The image on black, its alpha matte and the ground truth.
    """
    vertices = model.vertices(head.identity, scene.expression)
    node = dict(zip(model.names, vertices[model.nodes], strict=True))
    shirt = sheets.shirt(scene.shirt)
    mesh = sheets.join(
        Mesh(vertices, model.triangles, jnp.zeros_like(vertices)),
        hair_mesh(model, head, vertices),
        sheets.teeth(node["upper_lip"]),
        sheets.glasses(node["left_eye"], node["left_ear"], node["nose_root"], scene.glasses),
        shirt,
    )
    others = len(mesh.vertices) - len(vertices)
    neck = smoothstep(model.mean[:, 1] + 0.5 * model.mean[:, 2], -6.0, -13.0)
    body = jnp.pad(neck, (0, others)).at[-len(shirt.vertices) :].set(1)
    turned = _articulate(in_face_widths(mesh.vertices), body, placement.pose, scene.follow)
    screen = to_screen(turned, placement, scene.nearness)

    fine = screen.at[:, :2].set((screen[:, :2] + 0.5) * oversample - 0.5)
    winner, weights = rasterize(
        fine[mesh.triangles], (shape[0] * oversample, shape[1] * oversample)
    )
    source = jnp.concatenate([model.mean, mesh.colours[len(vertices) :]])
    values = jnp.concatenate([source, vertex_normals(turned, mesh.triangles)], axis=1)
    source, normals = jnp.split(blend(values, mesh.triangles[winner], weights), 2, axis=-1)
    skin = (winner < len(model.triangles))[..., None]
    albedo = jnp.where(skin, sample(head.texture, texture_points(source)), source)
    normals = unit(normals)
    # The inside of the skin shows only through the open mouth.
    albedo = jnp.where(skin, albedo * (1 - 0.85 * smoothstep(normals[..., 2:], -0.3, -0.6)), albedo)
    image = _shade(albedo, normals, jnp.where(skin[..., 0], 1.0, 0.4), scene)

    covered = (winner >= 0).astype(image.dtype)[..., None]
    layers = jnp.concatenate([jnp.clip(image, 0, 1) * covered, covered], axis=-1)
    layers = layers.reshape(shape[0], oversample, shape[1], oversample, 4).mean(axis=(1, 3))
    points = screen[model.nodes]
    skin_corners = jax.lax.stop_gradient(screen[model.triangles])
    visible = unoccluded(points, skin_corners, margin=OCCLUSION_MARGIN)
    return Rendering(layers[..., :3], layers[..., 3], points[:, :2], visible, placement)
