import re
import runpy
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot

import facepose_jax as fp
from experiments.examples import bank, extractor, people, pose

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
    "profiles.md": "bo",
    "scale.md": "1000)",
    "tutorial.md": "bo",
}


@pytest.mark.parametrize(
    "page", sorted(page for page, text in PAGES.items() if "```python" in text)
)
def test_the_pages_code_runs(page, tmp_path, monkeypatch, save_photo, capsys):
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


def test_the_map_of_the_papers_names_what_exists():
    import facepose_jax.io.mugshots  # noqa: F401

    names = re.findall(r"`((?!experiments)\w+(?:\.\w+)+)", PAGES["papers.md"])
    assert len(names) > 25
    for name in names:
        attrgetter(name)(fp)


@pytest.mark.parametrize(("example", "steps"), [(bank, 1), (extractor, 2), (pose, 10)])
def test_the_examples_run(example, steps, shoot, monkeypatch):
    images = np.array(
        [[fp.core.to_gray(shoot(p, (yaw, 0, 0))[0]) for yaw in (-40, 0, 40)] for p in (0, 1)]
    )
    locations = fp.core.stack(
        fp.core.stack(seen.location for seen in fp.examine(own)) for own in images
    )
    photos = fp.core.take(people.Photos(images, locations), np.s_[:, [0, 0, 1, 2, 2] * 2])
    monkeypatch.setattr(people, "training_and_unseen", lambda _: (photos, photos))
    (table,), figure = example.run("test", steps)
    errors = figure.axes[0].lines[0].get_ydata()
    assert "2 unseen people" in table and np.isfinite(errors).all()
    assert example is not pose or errors[-1] < errors[0]
