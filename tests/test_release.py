"""What the last release saved still opens, and the code of its manual still runs."""

import os
import pickle
import re
import runpy
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from matplotlib import pyplot

import facepose_jax as fp

pytestmark = pytest.mark.slow
RELEASE, TESTS = "6f4246a", Path(__file__).parent
PAGES = "README.md decisions.md gradients.md own-features.md own-graph.md profiles.md scale.md"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.run(["git", "-C", TESTS.parent, "archive", RELEASE], capture_output=True)
    if archive.returncode:
        pytest.skip("the release's commit is not in this checkout")
    subprocess.run(["tar", "-xC", folder], input=archive.stdout, check=True)
    return folder


@pytest.fixture(scope="module")
def original(tmp_path_factory, save_photo):
    folder = tmp_path_factory.mktemp("original")
    for person, name in enumerate(["ada", "bo"]):
        for yaw in (-40, 0, 40):
            save_photo(folder / "people" / name / f"{yaw}.jpg", person, (yaw, 0, 0))
    save_photo(folder / "who.jpg", 1, (25, 5, 0), seed=3)
    return folder


@pytest.mark.parametrize("page", [*PAGES.split(), "tutorial.md"])
def test_the_releases_manual_runs_unchanged(release, here, page, capsys):
    text = next(release.rglob(page)).read_text(encoding="utf-8")
    code = "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    (here / "page.py").write_text(code, encoding="utf-8")
    runpy.run_path("page.py")
    pyplot.close("all")
    word = {"gradients.md": "288)", "own-graph.md": "<FaceGraph", "scale.md": "1000)"}.get(page)
    assert (word or "bo") in capsys.readouterr().out.split()


def test_the_releases_galleries_give_the_same_scores(release, here):
    script = [sys.executable, TESTS / "version_1" / "save_galleries.py", "scores"]
    subprocess.run(script, env=os.environ | {"PYTHONPATH": str(release)}, check=True)
    assert b'"version":"1"' in (here / "profile").read_bytes()
    expected = pickle.loads((here / "scores").read_bytes())

    for model in ("linear", "piecewise", "templates", "profile"):
        face, match, scores = expected.pop(model)
        fp.save("again", roster := fp.load(model, fp.Roster))
        for opened in (roster, fp.load("again", fp.Roster)):
            # A photo is located by today's graph, so its features differ a little.
            results = fp.identify(opened, [fp.Face(**face), "who.jpg"])
            for result, tolerance in zip(results, (1e-5, 0.04), strict=True):
                assert result.match == match == "bo"
                assert dict(result.candidates) == pytest.approx(scores, abs=tolerance)
        assert roster.recognizer.graph is fp.default_recognizer().graph
        assert roster.impostors.knows_covers and roster.impostors.cohort is not None
        assert fp.enroll("people", into=roster).added == 0
        assert fp.enroll({"bo": "who.jpg"}, into=roster).roster.view_counts()["bo"] == 4

    network, frontal = fp.load("eigenmugshots", tuple)
    np.testing.assert_allclose(network(frontal), expected.pop("eigenmugshots"), rtol=1e-4)
    assert len(expected) == 5
    for name, scores in expected.items():
        found = jax.jit(fp.gallery.score)(*fp.load(name, tuple))
        np.testing.assert_allclose(found, scores, rtol=1e-4, atol=1e-6)
