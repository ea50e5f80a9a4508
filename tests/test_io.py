import io
import os

import jax.numpy as jnp
import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import save_file

from facepose_jax import Face, Roster, load, read_image, save
from facepose_jax.io import store
from facepose_jax.io.folders import people_in
from facepose_jax.io.images import UnreadablePhotoError

FACE = Face(jnp.arange(6.0).reshape(2, 3), jnp.zeros(2), jnp.ones(2))


def test_every_encoding_reads_like_the_reference(data):
    folder = data / "formats" / "derived"
    reference = np.asarray(Image.open(folder / "face_ref.png").convert("L")) / 255
    paths = list(folder.glob("face*"))
    assert len(paths) == 16
    for path in paths:
        assert np.abs(read_image(path) - reference).mean() < 2 / 255, path.name


def test_every_valid_png_reads(data):
    paths = list((data / "formats" / "pngsuite" / "png").glob("*.png"))
    assert len(paths) == 161
    assert all(
        read_image(path).shape in (Image.open(path).size, Image.open(path).size[::-1])
        for path in paths
    )


def test_all_forms_of_one_photo_read_the_same(rng, tmp_path):
    pixels = rng.integers(0, 256, (5, 7, 3), np.uint8)
    Image.fromarray(pixels).save(path := tmp_path / "a.png")
    forms = [
        str(path),
        path.read_bytes(),
        Image.open(path),
        pixels,
        pixels / 255,
        jnp.array(pixels),
    ]
    for form in [*forms, pixels.astype(np.uint16) * 257]:
        np.testing.assert_array_equal(read_image(form), read_image(path))


def truncated_jpeg():
    buffer = io.BytesIO()
    Image.effect_noise((64, 64), 50).save(buffer, "JPEG")
    return buffer.getvalue()[:900]


@pytest.mark.parametrize(
    ("photo", "cause"),
    [
        (b"", "not an image"),
        (truncated_jpeg(), "truncated"),
        (b"P5 12000 12000 255 ", "over the limit"),
        ("absent.jpg", "No such file"),
        (np.full((4, 4), np.nan), "NaN"),
        (np.full((4, 4), 200.0), r"in \[0, 1\]"),
        (np.zeros((3, 8, 8), np.uint8), "channels"),
    ],
    ids=range(7),
)
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_bad_input_names_its_cause(photo, cause):
    with pytest.raises(UnreadablePhotoError, match=cause):
        read_image(photo)


def test_folders_as_people_keep_them(tmp_path):
    kept = ["Zoe\u0308/a.JPG", "Zoe\u0308/trip 2/b.png"]
    for name in [
        *kept,
        "Zoe\u0308/._a.JPG",
        "Zoe\u0308/Thumbs.db",
        ".git/c.jpg",
        ".DS_Store",
        "loose.jpg",
    ]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert people_in(tmp_path) == (
        {"Zo\u00eb": [tmp_path / name for name in kept]},
        [tmp_path / "loose.jpg"],
    )


def test_a_failed_save_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    save(path := tmp_path / "face", FACE)
    before = path.read_bytes()

    def disk_full(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        save(path, Face(jnp.ones((1, 1)), jnp.ones(1), jnp.ones(1)))
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="permissions are POSIX's")
def test_only_the_owner_can_read_a_saved_file(tmp_path):
    save(tmp_path / "face", FACE)
    assert (tmp_path / "face").stat().st_mode & 0o777 == 0o600


def test_damage_is_noticed_or_harmless(rng, tmp_path):
    save(path := tmp_path / "face", FACE)
    whole, refused = path.read_bytes(), 0
    for position in rng.choice(len(whole), 150, replace=False):
        flipped = whole[:position] + bytes([whole[position] ^ 1]) + whole[position + 1 :]
        for damaged in (whole[:position], flipped):
            path.write_bytes(damaged)
            try:
                np.testing.assert_array_equal(load(path, Face).features, FACE.features)
            except ValueError as error:
                refused += str(path) in str(error)
    assert refused >= 290


def test_foreign_newer_and_other_files_are_told_apart(tmp_path, monkeypatch):
    path = tmp_path / "file"
    save_file({"x": np.ones(2)}, path)
    with pytest.raises(ValueError, match="not saved by"):
        load(path, Face)
    save(path, FACE)
    with pytest.raises(ValueError, match="holds a Face, not a Roster"):
        load(path, Roster)
    with monkeypatch.context() as patch:
        patch.setattr(store, "VERSION", 2)
        save(path, FACE)
    with pytest.raises(ValueError, match="version 2; upgrade"):
        load(path, Face)
