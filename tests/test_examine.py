import subprocess
import sys

import jax
import numpy as np
import pytest
import sklearn.datasets
from PIL import Image, ImageDraw

import facepose_jax as fp
from facepose_jax.core.sampling import to_gray
from facepose_jax.features import upright_angles, upright_landmarks


def test_the_shell_agrees_with_the_core(shoot):
    recognizer, image = fp.default_recognizer(), fp.read_image(shoot(1, (40, 10, 5))[0])
    location = jax.jit(fp.locate)(recognizer.graph, image)
    face = jax.jit(fp.describe)(recognizer.describer, image, location)
    (result,) = fp.examine([image])
    np.testing.assert_allclose(result.location.landmarks, location.landmarks, atol=0.5)
    assert np.corrcoef(result.face.features.ravel(), face.features.ravel())[0, 1] > 0.98


def test_results_are_in_the_upright_full_size_photos_pixels(shoot, tmp_path):
    small = Image.fromarray(np.uint8(255 * shoot(2, (-30, 0, 0))[0]))
    sideways = Image.Exif()
    sideways[0x0112] = 6
    small.resize((2016, 1512), Image.BICUBIC).rotate(90, expand=True).save(
        tmp_path / "big.jpg", exif=sideways
    )
    plain, big = (result.location for result in fp.examine([small, tmp_path / "big.jpg"]))
    np.testing.assert_allclose((big.landmarks + 0.5) / 7 - 0.5, plain.landmarks, atol=1.5)
    np.testing.assert_allclose((big.box + 0.5) / 7 - 0.5, plain.box, atol=1.5)


def test_batching_keeps_the_order_and_the_answers(shoot):
    photos = [shoot(1, (yaw, 0, 0))[0] for yaw in (-60, 0, 60)]
    photos = [photos[0], b"", photos[1][:, 20:], np.zeros((1, 1)), photos[2]]
    single, batched = list(fp.examine(photos)), list(fp.examine(photos * 4))
    assert [r.status for r in batched] == ["ok", "unreadable", "ok", "no_face", "ok"] * 4
    for one, other in zip(single * 4, batched, strict=True):
        if one.location is not None:
            np.testing.assert_allclose(one.location.landmarks, other.location.landmarks, atol=0.02)


def test_a_generator_may_reuse_its_array(shoot):
    def frames():
        for index in range(12):
            buffer[:] = face * (index % 2)
            yield buffer

    buffer = (face := shoot(1, (0, 0, 0))[0]).copy()
    assert [result.status for result in fp.examine(frames())] == ["no_face", "ok"] * 6


def test_faces_under_a_tenth_of_the_photo_are_found_on_request(shoot):
    photo, truth = shoot(3, (10, 0, 0), share=0.2)
    (result,) = fp.examine([np.pad(to_gray(photo), 500, constant_values=0.5)], smallest_face=36)
    np.testing.assert_allclose(
        result.location.placement.centre, truth.placement.centre + 500, atol=4
    )


@pytest.mark.parametrize("photo", ["photo.jpg", np.zeros((9, 9)), np.zeros((9, 9, 3))])
def test_a_single_photo_is_not_taken_for_a_list(photo):
    with pytest.raises(TypeError, match="in a list"):
        list(fp.examine(photo))


def test_an_implicit_model_predicts_landmarks_at_an_unseen_pose(shoot):
    photos = [shoot(1, (yaw, 0, 0))[0] for yaw in (-60, -30, 0, 60, 30)]
    locations = [result.location for result in fp.examine(photos)]
    angles, points = (
        np.stack([f(at) for at in locations]) for f in (upright_angles, upright_landmarks)
    )
    model = fp.implicit.fit(fp.implicit.LinearBasis(2), angles[:4], points[:4], ridge=0.003)
    assert np.linalg.norm(model(angles[4]) - points[4], axis=1).mean() < 0.03


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_way_from_a_head_to_a_score_traces_with_64_bits_enabled(dtype):
    recognizer, model = fp.default_recognizer(), fp.default_head_model()

    def whole(key):
        head = fp.synthetic.random_head(model, key)
        photo, _ = fp.synthetic.random_photo(model, head, np.zeros(3, dtype), key, shape=(64, 64))
        image = to_gray(photo).astype(dtype)
        boxed = fp.locate_in_box(recognizer.graph, image, [10, 10, 50, 50])
        face = fp.describe(recognizer.describer, image, fp.locate(recognizer.graph, image))
        views = jax.tree.map(lambda x: x[None, None], face)
        return boxed.landmarks, fp.gallery.score(
            fp.gallery.enroll(recognizer.kind("piecewise"), views), face
        )

    with jax.enable_x64():
        assert [x.dtype for x in jax.eval_shape(whole, jax.random.key(0))] == [dtype] * 2


def test_real_development_photos_are_recognised_across_pose(data, tmp_path):
    def photos(person, series):
        return sorted(
            (data / "pointing04" / f"Person{person}").glob(f"person{person}{series}??+0[+-]*.jpg")
        )

    people = ["01", "02", "03", "04", "05"]
    for person in people:
        (tmp_path / person).mkdir()
        for path in photos(person, 1):
            (tmp_path / person / path.name).write_bytes(path.read_bytes())
    roster = fp.enroll_folder(tmp_path).roster
    named = [r.match == person for person in people for r in fp.identify(roster, photos(person, 2))]
    assert len(named) == 65 and np.mean(named) > 0.9


@pytest.mark.slow
def test_the_mirrors_give_the_features_of_the_mirrored_photo(shoot):
    recognizer, image = fp.default_recognizer(), to_gray(shoot(1, (35, 10, 5))[0])
    graph, describer = recognizer.graph, recognizer.describer

    @jax.jit
    def both(image):
        measured = fp.features.measure(describer.bank, image, fp.locate(graph, image))
        return measured, fp.features.distil(describer, measured)

    mirrors = (
        fp.features.measure_mirror(graph.shape, describer.bank),
        recognizer.kind("linear").prior.mirror,
    )
    for mirror, plain, mirrored in zip(mirrors, both(image), both(image[:, ::-1]), strict=True):
        expected, seen = mirror(plain), mirrored.weights > 0.5
        np.testing.assert_allclose(expected.angles, mirrored.angles, atol=0.02)
        assert (
            np.corrcoef(expected.features[seen].ravel(), mirrored.features[seen].ravel())[0, 1]
            > 0.98
        )


def test_all_exif_orientations_give_the_same_face(data):
    folder = data / "formats" / "derived"
    plain, *turned = fp.examine([folder / "face_ref.png", *folder.glob("face_exif*")])
    assert len(turned) == 7
    for result in turned:
        np.testing.assert_allclose(result.location.landmarks, plain.location.landmarks, atol=1)
        np.testing.assert_allclose(result.location.pose, plain.location.pose, atol=np.radians(1))
        assert likeness(result.face, plain.face) > 0.9


def test_all_forms_of_a_photo_give_the_same_template(save_photo, tmp_path):
    path = save_photo(tmp_path / "a.jpg", 1, (0, 0, 0))
    pixels = np.asarray(Image.open(path))
    first, *others = fp.examine([path, path.read_bytes(), Image.open(path), pixels, pixels / 255])
    for result in others:
        np.testing.assert_array_equal(result.face.features, first.face.features)


def likeness(first, second):
    seen = (first.weights > 0.5) & (second.weights > 0.5)
    return np.sum(first.features * second.features, axis=1)[seen].mean()


@pytest.mark.parametrize("seed", range(6))
def test_mirroring_shifting_scaling_and_brightness_move_the_face_alone(shoot, graph, seed):
    rng = np.random.default_rng(seed)
    pose = tuple((rng.uniform(-1, 1, 3) * (85, 25, 15)).tolist())
    image = to_gray(shoot(seed, pose, seed=seed)[0])
    shift, zoom, gain = rng.integers(5, 150, 2), rng.choice([0.75, 1.5, 3]), rng.uniform(0.5, 0.9)
    plain, mirrored, shifted, scaled, dimmed = fp.examine([
        image,
        image[:, ::-1],
        np.pad(image, [(shift[1], 0), (shift[0], 0)], "edge"),
        Image.fromarray(image).resize((int(288 * zoom), int(216 * zoom))),
        gain * image,
    ])  # fmt: skip
    x, y = mirrored.location.landmarks[graph.shape.mirror].T
    for result, points, signs in [
        (mirrored, np.column_stack([287 - x, y]), [-1, 1, -1]),
        (shifted, shifted.location.landmarks - shift, 1),
        (scaled, (scaled.location.landmarks + 0.5) / zoom - 0.5, 1),
        (dimmed, dimmed.location.landmarks, 1),
    ]:
        misses = np.linalg.norm(points - plain.location.landmarks, axis=1)
        assert misses[~plain.location.hidden].mean() < 0.02 * plain.location.placement.size
        np.testing.assert_allclose(signs * result.location.pose, plain.location.pose, atol=0.05)
        assert result is mirrored or likeness(result.face, plain.face) > 0.8


def test_several_faces_come_from_left_to_right_however_they_are_arranged(shoot):
    photos = [shoot(person, (30 * person - 30, 0, 0))[0] for person in range(3)]
    for order in ([0, 1, 2], [2, 0, 1]):
        results = list(fp.examine([np.hstack([photos[i] for i in order])], max_faces=5))
        assert [result.location.box[0] // 288 for result in results] == [0, 1, 2]
        yaws = [np.degrees(result.location.pose[0]) for result in results]
        np.testing.assert_allclose(yaws, 30 * np.array(order) - 30, atol=8)


def test_blank_images_noise_text_and_scenes_have_no_face(rng):
    page = Image.new("L", (288, 216), 255)
    ImageDraw.Draw(page).text((5, 5), "Oo 0.0 :-) the quick brown fox\n" * 12, font_size=16)
    noise = [Image.fromarray(rng.integers(0, 256, (216 // n, 288 // n), "u1")) for n in (1, 4, 12)]
    scenes = [sklearn.datasets.load_sample_image("flower.jpg"), np.zeros((216, 288))]
    pictures = [page, *(image.resize(page.size) for image in noise), *scenes]
    assert {result.status for result in fp.examine(pictures, max_faces=5)} == {"no_face"}


def test_a_search_too_large_is_refused_and_a_sliver_has_no_face():
    sliver, strip = fp.examine([np.zeros((2, 900_000), "u1"), np.zeros((20, 900_000), "u1")])
    assert sliver.status == "no_face" and "search of over" in strip.error


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's measure of memory")
def test_photos_of_fifty_megapixels_are_located_in_little_memory(shoot, tmp_path):
    photo, truth = shoot(1, (0, 0, 0))
    large = Image.fromarray(np.uint8(255 * photo)).resize((8160, 6120), Image.NEAREST)
    large.save(path := tmp_path / "large.jpg")
    script = f"""
import os, re, facepose_jax as fp
os.cpu_count = lambda: 16
print(*list(fp.examine([{str(path)!r}] * 7))[-1].location.placement.centre)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
    *centre, kilobytes = map(float, subprocess.check_output([sys.executable, "-c", script]).split())
    np.testing.assert_allclose(np.array(centre) * 288 / 8160, truth.placement.centre, atol=5)
    assert kilobytes < 1.5e6 / 1.024
