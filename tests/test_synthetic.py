import jax
import jax.numpy as jnp
import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from facepose_jax import Placement, default_head_model
from facepose_jax.core.sampling import sample
from facepose_jax.io.ict import read_ict
from facepose_jax.synthetic import Head, random_head, random_scene, render, texture_from_photos
from facepose_jax.synthetic.head import in_face_widths
from facepose_jax.synthetic.raster import rasterize


def test_rasteriser_matches_pillows_painting_from_far_to_near(rng):
    flat = rng.uniform(-20, 220, (12, 3, 2))
    depth = rng.permutation(12).astype(float)
    corners = np.concatenate([flat, np.broadcast_to(depth[:, None, None], (12, 3, 1))], axis=2)
    winner, weights = jax.device_get(rasterize(jnp.array(corners), (180, 200)))
    painted = Image.new("I", (200, 180), -1)
    for index in np.argsort(depth):
        ImageDraw.Draw(painted).polygon(np.round(flat[index]).ravel().tolist(), fill=int(index))
    painted = np.asarray(painted)
    away_from_edges = ndimage.maximum_filter(painted, 5) == ndimage.minimum_filter(painted, 5)
    assert away_from_edges.mean() > 0.5
    assert np.mean(winner[away_from_edges] == painted[away_from_edges]) > 0.999
    rows, columns = np.nonzero(winner >= 0)
    points = np.einsum("nc,ncx->nx", weights[rows, columns], flat[winner[rows, columns]])
    np.testing.assert_allclose(points, np.stack([columns, rows], 1), atol=1e-2)


def test_people_are_repeatable_and_distinct(shoot):
    first, again, other = (shoot(person, (20, 0, 0))[0] for person in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert np.abs(first - other).mean() > 0.01


def test_a_profile_hides_the_far_side_and_has_its_nose_on_the_outline(shoot):
    _, truth = shoot(3, (90, 0, 0))
    names = default_head_model().names
    visible = dict(zip(names, truth.visible, strict=True))
    assert visible["right_eye_outer"] and visible["nose_tip"] and visible["mouth_right"]
    assert not (visible["left_eye_outer"] or visible["mouth_left"] or visible["left_ear"])
    x, y = truth.landmarks[names.index("nose_tip")]
    assert abs(np.flatnonzero(truth.matte[round(y)] > 0.5).max() - x) < 1.5


def test_a_texture_taken_from_a_photo_draws_that_photo_again(rng):
    model = default_head_model()
    placement = Placement(jnp.array([0.3, 0.1, 0.0]), jnp.array([80.0, 80]), jnp.array(90.0))
    photo = jnp.array(
        0.5 + 4 * ndimage.gaussian_filter(rng.normal(0, 0.4, (160, 160, 3)), (4, 4, 0))
    )
    pixels = placement.project(in_face_widths(model.mean))
    texture, _ = jax.jit(texture_from_photos)(
        model, photo[None], pixels[None], jnp.ones((1, len(pixels)))
    )
    style = jax.jit(random_head)(model, jax.random.key(0)).hair_style.at[0].set(0)
    head = Head(jnp.zeros(len(model.identity)), texture, jnp.zeros(3), style)
    unlit = jax.tree.map(jnp.zeros_like, random_scene(jax.random.key(0)))
    unlit = type(unlit)(**{**vars(unlit), "ambient": jnp.ones(()), "follow": jnp.ones(3)})
    drawn = jax.jit(render, static_argnames="shape")(
        model, head, placement, unlit, shape=(160, 160)
    )
    np.testing.assert_allclose(drawn.landmarks, pixels[model.nodes], atol=1e-3)
    points = drawn.landmarks[
        np.array([model.names.index(n) for n in ("right_cheek", "right_cheekbone", "chin_crease")])
    ]
    np.testing.assert_allclose(sample(drawn.image, points), sample(photo, points), atol=0.08)


def test_named_nodes_are_icts_landmarks(data):
    lines = (data / "ict_facekit/FaceXModel/generic_neutral_mesh.obj").read_text().splitlines()
    vertices = np.array([line.split()[1:] for line in lines if line.startswith("v ")], float)
    ict = {
        "right_eye_outer": 1507,
        "right_eye_inner": 1528,
        "left_eye_inner": 3742,
        "left_eye_outer": 3721,
        "nose_tip": 4857,
        "mouth_right": 5708,
        "mouth_left": 6213,
        "chin": 966,
    }
    for model in (read_ict(data / "ict_facekit", modes=1), default_head_model()):
        ours = np.array([model.mean[model.nodes[model.names.index(name)]] for name in ict])
        np.testing.assert_allclose(ours, vertices[list(ict.values())], atol=0.01)
