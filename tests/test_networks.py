"""Whole networks against ONNX Runtime, and under JAX's transformations."""

import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import onnx_graphs
import pytest
from jax.test_util import check_grads
from onnx_graphs import Graph, expected, saved

import facepose_jax as fp
from experiments.speed.network import SFACE, session
from facepose_jax.core.fingerprints import fingerprint_of
from facepose_jax.networks import Network, fold, load_onnx
from facepose_jax.networks.operators import OPERATORS

MANUAL = (Path(__file__).parent.parent / "docs" / "networks.md").read_text(encoding="utf-8")
MODELS = {
    "mxnet": onnx_graphs.mxnet_iresnet,
    "pytorch": onnx_graphs.pytorch_mobilefacenet,
    "quantised": partial(onnx_graphs.pytorch_mobilefacenet, quantised=True),
    "tensorflow": onnx_graphs.tensorflow_mobilefacenet,
    "detector": onnx_graphs.detector,
}
close = partial(np.testing.assert_allclose, rtol=0, atol=1e-4)


def images(network, count=3):
    return np.random.default_rng(1).random((count, *network.input_shapes[0][1:]), np.float32)


def listed(network, outputs):
    return [outputs[name] for name in network.outputs] if isinstance(outputs, dict) else [outputs]


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    return load_onnx(saved(MODELS["pytorch"](), tmp_path_factory.mktemp("network")))


@pytest.mark.parametrize("folded", [True, pytest.param(False, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", MODELS)
def test_a_batch_gives_what_onnx_runtime_gives(name, folded, tmp_path):
    network = load_onnx(saved(model := MODELS[name](), tmp_path), folded=folded)
    x = images(network)
    for ours, theirs in zip(listed(network, network(x)), expected(model, x), strict=True):
        close(ours, theirs, strict=True)


@pytest.mark.parametrize("folded", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_float16_weights_are_computed_with_in_float32(folded, tmp_path):
    model = onnx_graphs.mxnet_iresnet(np.float16)
    network = load_onnx(saved(model, tmp_path), folded=folded)
    x = images(network).astype(np.float16)
    assert network(x).dtype == jnp.float32
    assert {x.dtype.name for x in jax.tree.leaves(network)} == {"float32" if folded else "float16"}
    close(network(x), expected(model, x)[0], atol=0.03)


def test_a_detector_takes_other_sizes_than_it_declares(tmp_path, rng):
    network = load_onnx(saved(model := onnx_graphs.detector(), tmp_path))
    assert network.input_shapes == ((1, 3, 12, 10),)
    model.graph.input[0].type.tensor_type.ClearField("shape")
    x = rng.random((1, 3, 4, 6), np.float32)
    for ours, theirs in zip(listed(network, network(x)), expected(model, x), strict=True):
        close(ours, theirs, strict=True)


def test_wrong_inputs_are_named(network, tmp_path):
    with pytest.raises(ValueError, match=r"like \(\(None, 3, 12, 10\),\), not \(\(3, 12, 10\),\)"):
        network(np.zeros((3, 12, 10)))
    with pytest.raises(ValueError, match="takes 3 channels, not 12"):
        network(np.zeros((1, 12, 10, 3)))
    graph = Graph()
    graph.Reshape("x", [2, -1])
    with pytest.raises(ValueError, match="fixes the first axes"):
        load_onnx(saved(graph.model([2, 6]), tmp_path))(np.zeros((4, 6)))


@pytest.mark.parametrize(
    ("build", "formula"),
    [
        (lambda g: g.Sub("x", g.ReduceMean("x", axes=[0])), lambda x: x - x.mean(axis=0)),
        (lambda g: g.Concat("x", g.Neg("x"), axis=-4), lambda x: np.concatenate([x, -x])),
        (lambda g: g.Transpose("x", perm=[1, 0, 2, 3]), lambda x: x.swapaxes(0, 1)),
        (
            lambda g: g.Add("x", np.arange(2.0).reshape(2, 1, 1, 1)),
            lambda x: x + np.arange(2).reshape(2, 1, 1, 1),
        ),
    ],
)
def test_a_graph_that_mixes_examples_sees_the_whole_batch(build, formula, tmp_path):
    build(graph := Graph())
    network = load_onnx(saved(graph.model(["batch", 3, 2, 2]), tmp_path))
    close(network(x := images(network, 2)), formula(x))


def test_folding_leaves_shared_weights_and_outputs_alone(tmp_path):
    g = Graph()
    kernel = g.store(g.weight(3, 3, 1, 1))
    shared = g.Conv(g.norm(g.Conv("x", kernel), 3), kernel)
    dense = g.Gemm(g.Flatten(g.norm(shared, 3)), g.weight(12, 12), g.weight(12), alpha=0.5)
    scaled = g.Gemm(g.norm(dense, 12), g.weight(12, 4), g.weight(4), beta=2.0)
    model = g.model(["batch", 3, 2, 2], shared, g.norm(scaled, 4))
    network = load_onnx(saved(model, tmp_path))
    x = images(network)
    assert [node.operator for node in network.nodes].count("facepose.Affine") == 2
    for ours, theirs in zip(listed(network, network(x)), expected(model, x), strict=True):
        close(ours, theirs)


@pytest.mark.slow
def test_vmap_takes_images_and_weights(network):
    x, half = images(network), jax.tree.map(lambda weight: weight / 2, network)
    close(jax.jit(jax.vmap(network))(x[:, None])[:, 0], network(x))
    both = jax.tree.map(lambda *weights: jnp.stack(weights), network, half)
    close(jax.vmap(lambda one: one(x))(both), [network(x), half(x)])


def test_a_branch_around_a_large_weight_joins_the_batch_again(tmp_path):
    g = Graph()
    x = g.Relu(g.Conv("x", g.weight(256, 3, 1, 1)))
    g.Add(x, g.Conv(g.Neg(x), g.weight(256, 256, 3, 3), pads=[1] * 4))
    network = load_onnx(saved(model := g.model([1, 3, 3, 2]), tmp_path))
    close(network(x := images(network)), expected(model, x)[0], strict=True)


def test_only_the_forward_pass_on_a_cpu_is_a_loop(network):
    def loops(function, platform):
        traced = jax.jit(function).trace(images(network)[:, None])
        return "stablehlo.while" in traced.lower(lowering_platforms=(platform,)).as_text()

    assert loops(jax.vmap(network), "cpu")
    assert not loops(jax.vmap(network), "cuda")
    assert not loops(jax.grad(lambda x: jax.vmap(network)(x).sum()), "cpu")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["mxnet", "pytorch"])
def test_gradients_reach_the_pixels_and_every_weight(name, tmp_path):
    network = load_onnx(saved(MODELS[name](), tmp_path))
    x, loss = images(network, 2), jax.jit(lambda network, x: jnp.sin(network(x)).sum())
    check_grads(loss, (network, x), 1, ["rev"], eps=2e-4, atol=0.02, rtol=0.02)
    assert all(np.any(slope) for slope in jax.tree.leaves(jax.grad(loss)(network, x)))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["mxnet", "pytorch", "detector"])
def test_it_exports_for_cuda_and_tpu_in_full_precision(name, tmp_path):
    network = load_onnx(saved(MODELS[name](), tmp_path))

    def total(network, x):
        return sum(y.sum() for y in jax.tree.leaves(network(x)))

    for function in (total, jax.grad(total, (0, 1))):
        export = jax.export.export(jax.jit(function), platforms=["cuda", "tpu"])
        text = export(network, images(network)).mlir_module()
        products = re.findall(r"stablehlo\.(?:dot_general|convolution).*", text)
        assert products and all("HIGHEST" in line for line in products)


def test_a_saved_network_keeps_its_outputs_and_fingerprint(network, tmp_path):
    fp.save(tmp_path / "network.facepose", network)
    loaded = fp.load(tmp_path / "network.facepose", Network)
    assert eqx.tree_equal(loaded, network)
    np.testing.assert_array_equal(loaded(images(network)), network(images(network)))
    again = load_onnx(saved(MODELS["pytorch"](), tmp_path))
    assert fingerprint_of(loaded) == fingerprint_of(again) == fingerprint_of(network)
    assert fingerprint_of(jax.tree.map(jnp.negative, network)) != fingerprint_of(network)


def test_an_unfolded_network_is_saved_quantised_and_folds_after_loading(tmp_path):
    path = saved(MODELS["quantised"](), tmp_path)
    fp.save(tmp_path / "small.facepose", load_onnx(path, folded=False))
    loaded = fp.load(tmp_path / "small.facepose", Network)
    assert {weight.dtype.name for weight in jax.tree.leaves(loaded)} == {"uint8", "float32"}
    assert fingerprint_of(fold(loaded)) == fingerprint_of(load_onnx(path))


def test_the_manual_lists_the_operators():
    listing = MANUAL.partition("## Operators")[2].partition("\n## ")[0]
    names = re.findall(r"`([A-Z]\w+)`", "".join(re.findall(r"^\|.*", listing, re.MULTILINE)))
    assert set(names) == {"Constant", *(name for name in OPERATORS if "." not in name)}


@pytest.mark.slow
def test_the_manuals_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    saved(MODELS["pytorch"](), tmp_path)
    exec(re.search(r"```py\n(.*?)```", MANUAL, re.DOTALL)[1], {})
    assert capsys.readouterr().out == "(4, 5) (4, 3, 12, 10)\n"
    assert fp.load("network.facepose", Network).input_shapes == ((None, 3, 12, 10),)


@pytest.mark.slow
def test_importing_the_library_does_not_import_onnx():
    script = "import sys, facepose_jax.cli; sys.exit('onnx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "size"),
    [
        (SFACE, (112, 112)),
        ("face_detection_yunet_2023mar_int8bq.onnx", (96, 64)),
        ("yunet_n_dynamic.onnx", (64, 96)),
    ],
)
def test_published_networks_give_what_onnx_runtime_gives(name, size, data, rng):
    network, peer = load_onnx(data / "models" / name), session(data / "models" / name)
    x = 255 * rng.random((2, 3, *size), np.float32)
    each = [peer.run(None, {network.inputs[0].name: one[None]}) for one in x]
    for ours, *theirs in zip(listed(network, network(x)), *each, strict=True):
        close(ours, np.concatenate(theirs), strict=True)
