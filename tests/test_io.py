import io
import json

import jax.numpy as jnp
import numpy as np
import pillow_heif
import pytest
from PIL import Image

from facepose_jax import read_image
from facepose_jax.io.folders import people_in
from facepose_jax.io.ict import read_ict
from facepose_jax.io.images import UnreadablePhotoError
from facepose_jax.io.mugshots import Pair, feret_pairs, sd18_pairs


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


def test_pngs_read_like_another_decoders_values_laid_on_white(data):
    folder, count = data / "formats" / "pngsuite", 0
    for path in (folder / "json").glob("bas*.json"):
        if "_" not in path.name:
            top = 65535 if path.stem.endswith("16") else 255
            values = np.array(json.loads(path.read_text())).reshape(32, 32, 4) / top
            expected = 1 - values[..., 3] * (1 - values[..., :3] @ [0.299, 0.587, 0.114])
            assert (
                np.abs(read_image(folder / "png" / f"{path.stem}.png") - expected).mean() < 2 / 255
            )
            count += 1
    assert count >= 25


def test_cameras_files_in_every_orientation_read_upright(data):
    upright, *turned = (
        read_image(data / "formats" / "exif-orientation" / f"Portrait_{tag}.jpg")
        for tag in (1, 0, 2, 3, 4, 5, 6, 7, 8)
    )
    assert all(np.abs(image - upright).mean() < 2.5 / 255 for image in turned)


SLOPE = np.add.outer(np.arange(0, 128, 2), np.arange(96)).astype(np.uint8)


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF"])
@pytest.mark.parametrize("tag", [1, 6, 9])
def test_each_format_honours_its_orientation_once(form, tag):
    pillow_heif.register_heif_opener()
    exif, stored = Image.Exif(), np.rot90(SLOPE) if tag == 6 else SLOPE
    exif[0x0112] = tag if form != "HEIF" or tag < 9 else 1
    Image.fromarray(stored).convert("RGB").save(file := io.BytesIO(), form, exif=exif.tobytes())
    for photo in (file.getvalue(), Image.open(file)):
        assert np.abs(read_image(photo) - SLOPE / 255).mean() < 2 / 255


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("form", ["JPEG", "PNG", "BMP"])
def test_a_damaged_exif_block_means_upright(form):
    Image.fromarray(SLOPE).save(file := io.BytesIO(), form, exif=b"Exif\0\0garbage!")
    assert np.abs(read_image(file.getvalue()) - SLOPE / 255).mean() < 2 / 255


def test_damaged_photos_read_or_name_a_cause(rng):
    for form in ("JPEG", "PNG", "WEBP", "GIF", "PPM"):
        Image.fromarray(SLOPE).save(file := io.BytesIO(), form)
        for _ in range(30):
            damaged = bytearray(file.getvalue()[: rng.integers(1, 2 * file.tell())])
            damaged[rng.integers(len(damaged))] ^= 1
            try:
                assert 0 <= read_image(bytes(damaged)).mean() <= 1
            except UnreadablePhotoError as error:
                assert str(error)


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
    deep, gray = pixels.astype(np.uint16) * 257, Image.open(path).convert("L")
    for form in [*forms, deep, deep.astype(">u2"), gray.convert("I")]:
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
        "Zoe\u0308/@eaDir/a.JPG/thumb.jpg",
        ".git/c.jpg",
        ".DS_Store",
        "loose.jpg",
    ]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert people_in(tmp_path) == (
        ["Zo\u00eb"],
        {tmp_path / name: "Zo\u00eb" for name in kept},
        [tmp_path / "loose.jpg"],
    )


def test_noise_in_a_data_sets_file_names_is_passed_over_or_refused(rng, tmp_path):
    names = ["00001_1_F.png", "00001_1_R.png", "00003_930831_fa.ppm.bz2", "00003_930831_pl.ppm.bz2"]
    for name in rng.choice(names, 300):
        letters = list(name)
        letters[rng.integers(len(name))] = rng.choice(list("07_.Flfp\u0663 \u00e9"))
        (tmp_path / "".join(letters)).write_bytes(rng.bytes(20))
    for name in names:
        (tmp_path / name).write_bytes(rng.bytes(20))
    for pair in sd18_pairs(tmp_path) + feret_pairs(tmp_path):
        assert pair.frontal.name[:5] == pair.profile.name[:5] == pair.person
    with pytest.raises(ValueError, match=r"ppm\.bz2 is damaged"):
        Pair("00003", tmp_path / names[2], tmp_path / names[3]).photos()


def test_a_damaged_head_model_is_refused_by_name(rng, tmp_path):
    (folder := tmp_path / "FaceXModel").mkdir()
    whole = b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1/1 2/2 3/3\n"
    for _ in range(100):
        damaged = bytearray(whole[: rng.integers(1, len(whole) + 1)])
        damaged[rng.integers(len(damaged))] = rng.choice(list(b"vf /-9\n\xff"))
        (folder / "generic_neutral_mesh.obj").write_bytes(damaged)
        with pytest.raises(ValueError, match=r"generic_neutral_mesh\.obj is not"):
            read_ict(tmp_path)
