import bz2

import jax
import numpy as np
import pytest
from command_line import facepose, lines, views
from PIL import Image

import facepose_jax as fp
from facepose_jax.io.mugshots import feret_pairs, sd18_pairs

PEOPLE = range(6)


@pytest.fixture(scope="module")
def photos(tmp_path_factory, save_photo):
    folder = tmp_path_factory.mktemp("photos")
    for person in PEOPLE:
        for seed, yaw in enumerate((0, 88, -88, 42)):
            save_photo(folder / str(yaw) / str(person) / "a.jpg", person, (yaw, 0, 0), seed=seed)
    return folder


@pytest.mark.parametrize(
    ("enrolled", "across", "other"), [(0, (88, -88), 42), (88, (0,), -88)], ids=["front", "side"]
)
def test_one_view_finds_the_others(photos, tmp_path, enrolled, across, other):
    """`across` are the yaws a quarter turn away, which the shared space is for."""
    gallery = tmp_path / "gallery"

    def identify(yaws, names):
        return lines("identify", gallery, *(photos / str(y) / n for y in yaws for n in names))

    assert facepose("enroll", gallery, photos / str(enrolled), "--model", "profile").exit_code == 0
    ranked = [answer["candidates"] for answer in identify((*across, other), "012345")]
    assert [int(first["name"]) for first, *_ in ranked] == list(PEOPLE) * (len(across) + 1)
    # The usual nodes alone rank so few people rightly too, but lead by only about 0.06.
    leads = [first["score"] - second["score"] for first, second, *_ in ranked[: -len(PEOPLE)]]
    assert np.mean(leads) > 0.14

    facepose("remove", gallery, *"012")
    assert {answer["match"] for answer in identify((enrolled, *across, other), "012")} == {None}
    # Naming nobody would pass that as well.
    named = np.array([answer["match"] for answer in identify(across, "345")])
    assert np.mean(named == list("345") * len(across)) > 0.5


def test_a_profile_gallery_grows_and_shrinks_but_keeps_its_model(photos, tmp_path):
    gallery = tmp_path / "gallery"
    facepose("enroll", gallery, photos / "0", "--model", "profile")
    facepose("enroll", gallery, photos / "88")
    facepose("remove", gallery, "2")
    assert views(gallery) == dict.fromkeys("01345", 2)
    before = gallery.read_bytes()
    refused = facepose("enroll", gallery, photos / "42", "--model", "linear")
    assert refused.exit_code == 1 and "new gallery" in refused.stderr
    assert gallery.read_bytes() == before


def test_mirroring_a_photo_swaps_the_sides_in_the_shared_space(photos):
    recognizer = fp.default_recognizer("profile")
    nodes = len(recognizer.graph.shape.names)
    for yaw in ("0", "88"):
        image = fp.read_image(photos / yaw / "1" / "a.jpg")
        plain, mirrored = (
            r.face for r in fp.examine([image, image[:, ::-1]], recognizer=recognizer)
        )
        sides, swapped = (face.features[nodes:].reshape(2, -1) for face in (plain, mirrored))
        assert np.sum(sides * swapped[::-1], axis=1).min() > 0.9
        np.testing.assert_allclose(plain.weights[nodes:], mirrored.weights[nodes:][::-1])


def test_synthesized_views_resemble_their_own_person_most(photos, tmp_path, graph):
    cut = jax.jit(fp.profile.mugshot)
    for source, target, face in (("0", "88", np.s_[8:56, 12:48]), ("88", "0", np.s_[8:56, 16:48])):
        made, real = [], []
        for person in map(str, PEOPLE):
            facepose("synthesize", photos / source / person / "a.jpg", "--out", tmp_path / "a.png")
            (seen,) = fp.examine([photos / target / person / "a.jpg"])
            made.append(fp.read_image(tmp_path / "a.png")[face])
            real.append(cut(graph.shape, fp.read_image(seen.photo), seen.location)[face])
        errors = np.mean((np.array(made)[:, None] - np.array(real)) ** 2, axis=(2, 3))
        assert np.trace(errors) / len(errors) < 0.8 * errors.mean()


def test_the_left_profile_is_the_mirrored_photos_right_one(photos):
    image = fp.read_image(photos / "0" / "1" / "a.jpg")
    left, mirrored = fp.synthesize(image, side="left"), fp.synthesize(image[:, ::-1])
    assert (
        left.view == "profile" and fp.synthesize(photos / "-88" / "1" / "a.jpg").view == "frontal"
    )
    assert np.abs(left.image - mirrored.image[:, ::-1]).mean() < 0.025
    assert np.abs(left.image - mirrored.image).mean() > 0.1


def test_synthesize_refuses_what_it_cannot_do_and_loses_nothing(photos, tmp_path):
    Image.new("L", (288, 216), 128).save(blank := tmp_path / "blank.png")
    (kept := tmp_path / "kept.xyz").write_text("mine")
    frontal = photos / "0" / "1" / "a.jpg"
    for photo, out, cause in (
        (blank, kept, "no face"),
        (photos / "42" / "1" / "a.jpg", kept, "turned by"),
        (frontal, kept, "extension"),
        (frontal, frontal, "photo itself"),
        (frontal, tmp_path / "absent" / "a.png", "no folder"),
    ):
        result = facepose("synthesize", photo, "--out", out)
        assert result.exit_code == 1 and cause in result.stderr
    assert kept.read_text() == "mine"


def test_pairs_are_found_in_sd18s_and_ferets_layouts(tmp_path):
    names = [
        *("single/f1_p1/00001_1_F.png", "single/f1_p1/00001_1_R.png", "single/f1_p0/00002_1_F.png"),
        *("images/00003/00003_930831_fa_a.ppm.bz2", "images/00003/00003_930831_pl.ppm.bz2"),
        *("images/00003/00003_940128_pr.ppm.bz2", "smaller/00003/00003_930831_fa.ppm.bz2"),
    ]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(bz2.compress(name.encode()))
    assert sd18_pairs(tmp_path) == [("00001", tmp_path / names[0], tmp_path / names[1])]
    (pair,) = feret_pairs(tmp_path)
    assert pair.photos() == (names[3].encode(), names[4].encode())
    with pytest.raises(ValueError, match="00001_1_F"):
        sd18_pairs(tmp_path / "images")
