"""Recognizers from a user's own ONNX file, for which a small random network stands in."""

from dataclasses import replace

import jax
import numpy as np
import onnx
import onnxruntime
import pytest
from command_line import facepose, lines
from PIL import Image, ImageOps

import facepose_jax as fp
from experiments.pretrained.stand_in import save_stand_in

EMBED = jax.jit(fp.features.Embedder.embed)


def save_graph(path, given, result, body):
    text = f'<ir_version: 8, opset_import: ["": 17]> network ({given}) => ({result}) {{ {body} }}'
    onnx.save(onnx.parser.parse_model(text), path)
    return path


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return save_stand_in(tmp_path_factory.mktemp("network") / "network.onnx")


@pytest.fixture(scope="module")
def recognizer(file):
    return fp.onnx_recognizer(file)


@pytest.mark.parametrize(
    ("options", "prepared"),
    [
        ({}, lambda rgb: 2 * rgb - 1),
        ({"input_range": (0, 255), "bgr": True}, lambda rgb: 255 * rgb[..., ::-1]),
    ],
)
def test_the_network_gets_its_range_and_channel_order(file, rng, options, prepared):
    crops = rng.random((1, 32, 32, 3), np.float32)
    feed = {"pixels": np.ascontiguousarray(prepared(crops).transpose(0, 3, 1, 2))}
    (expected,) = onnxruntime.InferenceSession(file).run(None, feed)
    found = EMBED(fp.onnx_recognizer(file, **options).describer, crops)
    np.testing.assert_allclose(found, expected, atol=1e-5 * abs(expected).max())


@pytest.mark.parametrize(("mean", "white"), [(127.5, 255), (0.5, 1)])
def test_a_network_that_subtracts_a_mean_gets_raw_pixels_even_with_channels_last(
    tmp_path, rng, mean, white
):
    body = f"mean = Constant <value = float {{{mean}}}> () \n z = Sub (x, mean) \n y = Flatten (z)"
    path = save_graph(tmp_path / "raw.onnx", "float[N, 4, 4, 3] x", "float[N, 48] y", body)
    crops = rng.random((2, 4, 4, 3), np.float32)
    found = EMBED(fp.onnx_recognizer(path).describer, crops)
    np.testing.assert_allclose(found, white * crops.reshape(2, -1) - mean, atol=1e-4)


def test_a_network_that_scales_before_it_subtracts_gets_raw_pixels(tmp_path):
    body = """
        half = Constant <value = float {127.5}> ()
        one = Constant <value = float {1.0}> ()
        scaled = Div (x, half)
        z = Sub (scaled, one)
        y = Flatten (z)
    """
    path = save_graph(tmp_path / "raw.onnx", "float[N, 3, 4, 4] x", "float[N, 48] y", body)
    assert fp.onnx_recognizer(path).describer.input_range == (0, 255)


@pytest.mark.parametrize(
    ("given", "result", "body", "message"),
    [
        ("float[1, 1, 8, 8] x", "float[1, 64] y", "y = Flatten (x)", "square colour"),
        ("float[1, 3, 8, 6] x", "float[1, 144] y", "y = Flatten (x)", "square colour"),
        ("float[1, 64] x", "float[1, 64] y", "y = Relu (x)", "square colour"),
        ("uint8[1, 3, 8, 8] x", "uint8[1, 192] y", "y = Flatten (x)", "uint8 pixels"),
        ("float[1, 3, 8, 8] x", "float[1, 3, 1, 1] y", "y = GlobalAveragePool (x)", "too few"),
        ("float[1, 3, 8, 8] x", "float y, float z", "y = Relu (x) \n z = Abs (x)", "2 outputs"),
    ],
)
def test_another_kind_of_network_is_refused(tmp_path, given, result, body, message):
    with pytest.raises(ValueError, match=f"other.onnx.*{message}"):
        fp.onnx_recognizer(save_graph(tmp_path / "other.onnx", given, result, body))


def test_wrong_options_get_a_clear_error(file, tmp_path):
    for options, status, message in [
        (["--recognizer", file, "--input-range", 1, 0], 1, "black and then white"),
        (["--recognizer", tmp_path / "absent.onnx"], 1, "absent.onnx"),
        (["--recognizer", "arcface"], 1, "gabor, sface or a file"),
        (["--bgr"], 2, "FILE.onnx"),
    ]:
        done = facepose("locate", tmp_path, *options)
        assert done.exit_code == status and message in done.stderr


def test_each_setting_is_in_the_fingerprint(recognizer, file, tmp_path, graph):
    own = recognizer.describer
    others = [
        replace(own, bgr=True),
        replace(own, input_range=(0.0, 1.0)),
        replace(own, alignment=fp.features.five_point_alignment(graph.shape, pixels=32)),
        fp.onnx_recognizer(save_stand_in(tmp_path / "other.onnx", seed=1)).describer,
    ]
    assert own.fingerprint == fp.onnx_recognizer(file).describer.fingerprint
    assert len({x.fingerprint for x in [own, *others]}) == 5


def test_only_a_turned_face_is_averaged_with_its_mirror_image(recognizer, graph, rng):
    own, crop = recognizer.describer, rng.random((32, 32, 3), np.float32)
    plain, mirrored = (EMBED(own, x[None])[0] for x in (crop, crop[:, ::-1]))
    for yaw, expected in (0.2, plain), (-1.2, (plain + mirrored) / 2):
        placement = fp.Placement(np.float32([yaw, 0, 0]), np.zeros(2), np.ones(()))
        at = fp.Location(placement, np.zeros((47, 2)), np.ones(47), np.zeros(4), np.ones(()))
        face = jax.jit(fp.features.Embedder.extract)(own, crop, at)
        np.testing.assert_allclose(face.features[0], expected, atol=1e-5)


@pytest.mark.slow
def test_a_gallery_holds_its_network_and_names_people_once_calibrated(tmp_path, save_photo):
    for person in range(12):
        save_photo(tmp_path / "people" / f"p{person}" / "0.jpg", person, (0, 0, 0))
    who, gallery = tmp_path / "who.png", tmp_path / "gallery"
    ImageOps.expand(Image.open(tmp_path / "people/p3/0.jpg"), 7).save(who)
    file = save_stand_in(tmp_path / "network.onnx")
    assert (
        facepose("enroll", gallery, tmp_path / "people", "--recognizer", file, "--bgr").exit_code
        == 0
    )
    other = facepose("enroll", gallery, tmp_path / "people", "--recognizer", file)
    assert other.exit_code == 1 and "keeps the recognizer" in other.stderr
    file.unlink()
    (before,) = lines("identify", gallery, who)
    assert before["match"] is None and "calibrate" in before["reason"]
    assert facepose("calibrate", gallery).exit_code == 0
    (after,) = lines("identify", gallery, who, "--false-accepts", 0.5)
    assert after["match"] == "p3"
