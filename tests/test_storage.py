import json
import os
import subprocess
import sys
import zlib
from functools import reduce
from operator import getitem
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import facepose_jax as fp
from facepose_jax import Face, Roster, load, save
from facepose_jax.io import blocks, registry, store
from facepose_jax.recognition import defaults

FACE = Face(jnp.arange(6.0).reshape(2, 3), jnp.zeros(2), jnp.ones(2))
VERSION_1 = Path(__file__).with_name("version_1")
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")


@pytest.mark.slow
@posix_only
def test_kills_and_a_full_disk_leave_the_old_file_whole_and_nothing_else(tmp_path):
    subprocess.run(
        [sys.executable, Path(__file__).with_name("failing_writes.py"), tmp_path], check=True
    )
    assert list(tmp_path.glob(".face.draft-*")), "no kill fell within a write"
    with fp.locked(tmp_path / "face"):
        assert {path.name for path in tmp_path.iterdir()} == {"face", ".face.lock"}


@posix_only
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
        patch.setattr(store, "VERSION", 3)
        save(path, FACE)
    with pytest.raises(ValueError, match="version 3; upgrade"):
        load(path, Face)


def tree_of(path):
    with safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["tree"])


def write_signed(path, arrays, tree, version="2"):
    """A file whose checksum suits whatever its tree says."""
    text = json.dumps(tree)
    signed = {"tree": text, "crc32": str(zlib.crc32(text.encode()))}
    save_file(arrays, path, {"format": "facepose_jax", "version": version} | signed)


def places(node, above=()):
    children = node.items() if isinstance(node, dict) else enumerate(node)
    for key, child in children:
        yield (*above, key)
        yield from places(child, (*above, key)) if isinstance(child, dict | list) else ()


@pytest.mark.parametrize("version", ["1", "2"])
def test_any_change_to_a_files_structure_loads_or_is_refused_by_name(rng, tmp_path, version):
    source, path, refused = VERSION_1 / "roster.facepose", tmp_path / "changed", 0
    if version == "2":
        save(tmp_path / "new", load(source, Roster))
        source = tmp_path / "new"
    arrays, spots = load_file(source), list(places(tree_of(source)))
    junk = [None, -1, 10**30, 1e999, "os.system", [], {}, [[[]]], {"type": "eval", "fields": {}}]
    for _ in range(150):
        tree, (*above, key) = tree_of(source), spots[rng.integers(len(spots))]
        reduce(getitem, above, tree)[key] = junk[rng.integers(len(junk))]
        write_signed(path, arrays, tree, version)
        try:
            load(path, Roster)
        except ValueError as error:
            assert str(path) in str(error)
            refused += 1
    assert refused > 75


def test_sizes_that_a_file_only_declares_are_refused(tmp_path, monkeypatch):
    save(path := tmp_path / "face", FACE)
    arrays, tree = load_file(path), tree_of(path)
    node = tree["fields"]["features"]
    for wrong in ([node, node], node | {"shape": [10**6] * 2}, node | {"crc32": [0, 0]}):
        write_signed(tmp_path / "wrong", arrays, wrong)
        with pytest.raises(ValueError, match="damaged"):
            load(tmp_path / "wrong", object)
    monkeypatch.setattr(blocks, "MOST_ROW_VALUES", 2)
    with pytest.raises(ValueError, match="over the limit"):
        load(path, Face)


def test_a_version_1_gallery_gives_its_answers_without_the_shipped_weights(monkeypatch):
    monkeypatch.setattr(defaults, "_plain_recognizer", None)
    roster = load(VERSION_1 / "roster.facepose", Roster)
    expected = json.loads((VERSION_1 / "answers.json").read_text())
    answers = fp.identify(roster, [VERSION_1 / photo for photo in expected])
    for answer, (match, _, scores) in zip(answers, expected.values(), strict=True):
        assert answer.match == match
        assert dict(answer.candidates) == pytest.approx(scores, abs=0.01)


def test_every_type_saved_with_version_1_still_has_its_tag_and_fields():
    nodes = tree_of(VERSION_1 / "types.facepose")
    assert len(nodes) == 39
    for node in nodes:
        assert set(node["fields"]) <= set(registry.field_names(registry.registered(node["type"])))
