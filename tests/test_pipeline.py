import re
from pathlib import Path

import jax
import numpy as np
import pytest
from PIL import Image

import facepose_jax as fp
from facepose_jax.core.sampling import to_gray
from facepose_jax.features import upright_angles, upright_landmarks
from facepose_jax.pipeline.impostors import coverage, fit_impostors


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
    model = fp.fit(fp.LinearBasis(2), angles[:4], points[:4], ridge=0.003)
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


def test_the_manuals_python_runs(tmp_path, monkeypatch, save_photo, capsys):
    root = Path(__file__).parent.parent
    monkeypatch.chdir(tmp_path)
    for person, name in enumerate(["ada", "bo"]):
        for yaw in (-40, 0, 40):
            save_photo(tmp_path / "people" / name / f"{yaw}.jpg", person, (yaw, 0, 0))
    save_photo(tmp_path / "who.jpg", 1, (25, 5, 0), seed=3)
    printed = {"README.md": "bo", "docs/python.md": "bo", "docs/profiles.md": "bo"}
    for page, word in (printed | {"docs/scale.md": "1000)"}).items():
        blocks = re.findall(
            r"```python\n(.*?)```", (root / page).read_text(encoding="utf-8"), re.DOTALL
        )
        exec("\n".join(blocks), {})
        assert word in capsys.readouterr().out.split()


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


@pytest.mark.parametrize("people", [1, 30, 1000])
@pytest.mark.parametrize("yaw", [-0.3, 0.9, 1.6])
def test_the_fitted_threshold_lets_one_in_a_hundred_gaussian_strangers_pass(rng, people, yaw):
    def scores(covered, size):
        return rng.normal(0.02 + 0.2 * covered, 0.04 + 0.03 * covered, size)

    covered = rng.random(500_000)
    impostors = fit_impostors(scores(covered, len(covered)), covered)
    covered = coverage([[0.3, 0], [0, 0.5]], [yaw, 0])
    assert covered == pytest.approx(np.exp(-0.5 * (np.degrees(abs(yaw) - 0.3) / 22) ** 2))
    best = scores(covered, (10_000, people)).max(axis=1)
    assert 0.007 < np.mean(best >= impostors.threshold(people, covered)) < 0.013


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
