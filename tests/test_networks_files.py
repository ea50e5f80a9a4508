"""Files that cannot run are refused on loading, with the reason."""

import copy

import numpy as np
import onnx
import pytest
from onnx_graphs import Graph, detector, mxnet_iresnet, pytorch_mobilefacenet, saved

import facepose_jax as fp
from facepose_jax.core.fingerprints import fingerprint_of
from facepose_jax.networks import Network, load_onnx
from facepose_jax.networks.nodes import Constant, Input, Node


def refusal(path):
    with pytest.raises(ValueError, match=f"cannot load .*{path.name}") as error:
        load_onnx(path)
    return str(error.value)


def doubled(g, x, times):
    for _ in range(times):
        x = g.Concat(x, x, axis=0)
    return x


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        (lambda g: g.Erf(g.Relu(g.LSTM("x"))), "not supported: Erf, LSTM"),
        (lambda g: g.Conv("x", domain="com.microsoft"), "not supported: com.microsoft.Conv"),
        (lambda g: g.Relu("x", slope=2), "attribute slope"),
        (lambda g: g.Resize("x", "", [1.0, 1, 2, 2], mode="cubic"), "mode='cubic'"),
        (lambda g: g.Resize("x", "", [2.0, 1, 1, 1]), "batch axis"),
        (lambda g: g.MaxPool("x"), "kernel_shape"),
        (lambda g: g.MaxPool("x", kernel_shape=[2, 2], strides=[0, 0]), "positive"),
        (lambda g: g.MaxPool("x", kernel_shape="large"), "MaxPool"),
        (lambda g: g.Add("x", "nowhere"), "reads 'nowhere'"),
        (lambda g: g.Add("x", "Add0"), "reads 'Add0'"),
        (lambda g: g.Add("x", ""), "Add0"),
        (lambda g: g.Reshape("x", g.Cast("x", to=7)), "from the data"),
        (lambda g: g.Reshape("x", [1, 7]), "Reshape0"),
        (lambda g: g.Gather("x", [3], axis=1), "outside an axis of 3"),
        (lambda g: g.Conv("x", g.weight(2, 3, 9, 9)), "larger than its input"),
        (lambda g: g.norm(g.Conv("x", g.weight(2, 3, 1, 1)), 5), "BatchNormalization"),
        (lambda g: g.BatchNormalization("x", [1.0] * 3, [1.0] * 2, *[[1.0] * 3] * 2), "BatchNorm"),
        (lambda g: g.Mul("x", [1.0, np.nan, 1.0, 1.0]), "not all finite"),
        (lambda g: g.Mul("x", np.ones(4, np.complex64)), "complex64"),
        (lambda g: g.Add("x", g.Expand(1.0, [10**6, 10**6, 1, 1])), "over the limit"),
        (lambda g: g.Add("x", g.Mul(np.ones((10**5, 1)), np.ones(10**5))), "over the limit"),
        (lambda g: g.Reshape("x", doubled(g, g.Shape("x"), 60)), "over the limit"),
        (lambda g: g.Resize("x", "", [1.0, 1, 1e9, 1]), "over the limit"),
        (lambda g: g.Pad("x", [0, 0, 10**5, 10**5] * 2), "over the limit"),
    ],
)
def test_a_graph_that_cannot_run_is_refused_with_the_reason(build, reason, tmp_path):
    build(graph := Graph())
    assert reason in refusal(saved(graph.model([1, 3, 4, 4]), tmp_path))


def test_an_old_opset_is_refused(tmp_path):
    (graph := Graph(6)).Relu("x")
    assert "opset 6" in refusal(saved(graph.model([1]), tmp_path))


def test_damaged_and_oversized_files_are_refused(tmp_path):
    path, content = tmp_path / "network.onnx", detector().SerializeToString()
    pointer = b"version https://git-lfs.github.com/spec/v1\n"
    for damaged in (b"", pointer, content[:-100], content.replace(b"strides", b"stri\xffes")):
        path.write_bytes(damaged)
        assert "damaged" in refusal(path)
    with path.open("wb") as file:
        file.truncate(2**31)
    assert "over the limit" in refusal(path)
    for size, reason in [(5, "cannot be read"), (-4, "negative"), (2**40, "over the limit")]:
        (model := detector()).graph.initializer[0].dims[0] = size
        assert reason in refusal(saved(model, tmp_path))


@pytest.mark.slow
@pytest.mark.parametrize("build", [detector, mxnet_iresnet, pytorch_mobilefacenet])
def test_a_file_with_a_changed_byte_loads_or_is_refused_by_name(build, tmp_path, rng):
    path, content, refused = tmp_path / "network.onnx", build().SerializeToString(), 0
    for at in rng.integers(len(content), size=100):
        path.write_bytes(content[:at] + rng.bytes(1) + content[at + 1 :])
        try:
            load_onnx(path)
        except ValueError as error:
            assert path.name in str(error)
            refused += 1
    assert refused


@pytest.fixture
def split(tmp_path):
    """A model whose weights are in a second file, of which the parent folder has a copy."""
    (folder := tmp_path / "model").mkdir()
    options = {"save_as_external_data": True, "location": "weights.bin", "size_threshold": 100}
    onnx.save(detector(), folder / "network.onnx", **options)
    (tmp_path / "weights.bin").write_bytes((folder / "weights.bin").read_bytes())
    return onnx.load(folder / "network.onnx", load_external_data=False), folder


def test_external_data_in_the_folder_is_read_only_as_far_as_needed(split, tmp_path):
    model, folder = split
    whole = fingerprint_of(load_onnx(saved(detector(), tmp_path)))
    assert fingerprint_of(load_onnx(folder / "network.onnx")) == whole
    del model.graph.initializer[0].external_data[1:]
    with (folder / "weights.bin").open("ab") as file:
        file.write(bytes(1000))
    assert fingerprint_of(load_onnx(saved(model, folder))) == whole


@pytest.mark.parametrize(
    "location", ["../weights.bin", "{}/weights.bin", "link.bin", "up/weights.bin", "missing.bin"]
)
def test_external_data_elsewhere_is_refused(split, location, tmp_path):
    model, folder = split
    (folder / "link.bin").symlink_to(tmp_path / "weights.bin")
    (folder / "up").symlink_to(tmp_path)
    model.graph.initializer[0].external_data[0].value = location.format(tmp_path)
    assert "cannot be read" in refusal(saved(model, folder))


@pytest.mark.parametrize(
    ("field", "value", "reason"),
    [
        ("nodes", (Node("eval", ("x",), "y"),), "not supported: eval"),
        ("nodes", (Node("Relu", ("y",), "y"),), "reads 'y'"),
        ("nodes", (Node("Relu", ("x",), "y", (("axes", [1]),)),), "unhashable"),
        ("constants", (("c", Constant("object", (1,), (0,))),), "object"),
        ("constants", (("c", Constant("int8", (1,), (999,))),), "int8"),
        ("inputs", (Input("x", (1,), "object"),), "type"),
        ("weights", {"w": "text"}, "no array"),
        ("outputs", ("z",), "output 'z'"),
    ],
)
def test_a_saved_network_is_checked_on_loading(field, value, reason, tmp_path):
    sound = Network({}, (Node("Relu", ("x",), "y"),), (), (Input("x", (1,), "float32"),), ("y",))
    object.__setattr__(broken := copy.copy(sound), field, value)
    fp.save(tmp_path / "network.facepose", broken)
    with pytest.raises(ValueError, match=f"damaged.*{reason}"):
        fp.load(tmp_path / "network.facepose", Network)
