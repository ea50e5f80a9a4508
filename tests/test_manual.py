import re
import runpy
from functools import partial
from itertools import product
from operator import attrgetter
from pathlib import Path

import jax
import numpy as np
import onnx
import pytest
from matplotlib import pyplot

import facepose_jax as fp
from experiments.examples import bank, extractor, people, pose
from experiments.pretrained import fine_tuning, identity_loss
from experiments.pretrained.stand_in import save_stand_in

ROOT = Path(__file__).parent.parent
PAGES = {
    path.name: path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}
# A word that each page with code prints.
PRINTED = {
    "README.md": "bo",
    "decisions.md": "bo",
    "gradients.md": "288)",
    "own-features.md": "bo",
    "own-graph.md": "<FaceGraph",
    "pretrained.md": "bo",
    "profiles.md": "bo",
    "scale.md": "1000)",
    "tutorial.md": "bo",
}


OWN_PARTS = re.findall(r"```python\n(.*?)```", PAGES.pop("own-parts.md"), re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", sorted(page for page, text in PAGES.items() if "```python" in text)
)
def test_the_pages_code_runs(page, tmp_path, monkeypatch, save_photo, capsys, request):
    if page == "pretrained.md":
        request.getfixturevalue("sface")
    monkeypatch.chdir(tmp_path)
    for person, name in enumerate(["ada", "bo"]):
        for yaw in (-40, 0, 40):
            save_photo(tmp_path / "people" / name / f"{yaw}.jpg", person, (yaw, 0, 0))
    save_photo(tmp_path / "who.jpg", 1, (25, 5, 0), seed=3)
    code = "\n".join(re.findall(r"```python\n(.*?)```", PAGES[page], re.DOTALL))
    (script := tmp_path / "page.py").write_text(code, encoding="utf-8")
    runpy.run_path(str(script))
    pyplot.close("all")
    assert PRINTED[page] in capsys.readouterr().out.split()


def save_network(path, photos):
    """A network that pools a crop, and takes out what these photos' faces have in common."""
    cut = jax.jit(partial(fp.features.upright_crop, pixels=112, span=1.0))
    crops = np.array([cut(seen.photo, seen.location) for seen in fp.examine(photos)])
    pooled = crops.transpose(0, 3, 1, 2).reshape(-1, 3, 16, 7, 16, 7).mean(axis=(3, 5))
    common = np.linalg.svd(pooled.reshape(len(crops), -1), full_matrices=False)[2][:15]
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        network (float[1, 3, 112, 112] pixels) => (float[1, 768] embedding) {
            pooled = AveragePool <kernel_shape = [7, 7], strides = [7, 7]> (pixels)
            flat = Flatten (pooled)
            embedding = MatMul (flat, weights)
        }""")
    weights = np.float32(np.eye(768) - common.T @ common)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "weights"))
    onnx.save(model, path)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("code", OWN_PARTS, ids=["extractor", "model", "detector"])
def test_users_own_parts_name_their_people_and_no_strangers(
    code, tmp_path, monkeypatch, save_photo, shoot, capsys
):
    monkeypatch.chdir(tmp_path)
    for person, yaw in product(range(20), (-4, 0, 4)):
        save_photo(
            tmp_path / "people" / f"p{person}" / f"{yaw}.jpg", person, (yaw, 0, 0), variety=0.0
        )
    save_photo(tmp_path / "who.jpg", 1, (2, 0, 0), variety=0.0)
    save_network("network.onnx", [shoot(p, (0, 0, 0), variety=0.0)[0] for p in range(200, 240)])
    exec(code, {"__name__": "page"})
    assert capsys.readouterr().out.startswith("p1 Candidate(name='p1'")
    assert len(code.splitlines()) <= 30
    strangers = [shoot(person, (0, 0, 0), variety=0.0)[0] for person in range(100, 200)]
    answers = fp.identify(fp.load("people.facepose", fp.Roster), strangers)
    assert sum(answer.match is not None for answer in answers) <= 1


def test_the_map_of_the_papers_names_what_exists():
    import facepose_jax.io.mugshots  # noqa: F401

    names = re.findall(r"`((?!experiments)\w+(?:\.\w+)+)", PAGES["papers.md"])
    assert len(names) > 25
    for name in names:
        attrgetter(name)(fp)


@pytest.mark.slow
def test_the_identity_loss_raises_the_score(tmp_path):
    (table,), _ = identity_loss.run("test", save_stand_in(tmp_path / "network.onnx"), steps=5)
    scores = {row.split(" | ")[0]: float(row.split(" | ")[1]) for row in table.splitlines()[4:]}
    assert scores["| With the identity loss"] > scores["| Restored without"] + 0.01


@pytest.mark.slow
@pytest.mark.parametrize(
    ("example", "steps"), [(bank, 1), (extractor, 2), (pose, 10), (fine_tuning, 10)]
)
def test_the_examples_run(example, steps, shoot, monkeypatch):
    images = np.array(
        [[fp.core.to_gray(shoot(p, (yaw, 0, 0))[0]) for yaw in (-40, 0, 40)] for p in (0, 1)]
    )
    locations = fp.core.stack(
        fp.core.stack(seen.location for seen in fp.examine(own)) for own in images
    )
    photos = fp.core.take(people.Photos(images, locations), np.s_[:, [0, 0, 1, 2, 2] * 2])
    monkeypatch.setattr(people, "training_and_unseen", lambda _: (photos, photos))
    (table,), figure = example.run("test", steps=steps)
    errors = figure.axes[0].lines[0].get_ydata()
    assert "2 unseen people" in table and np.isfinite(errors).all()
    assert example not in (pose, fine_tuning) or errors[-1] < errors[0]
