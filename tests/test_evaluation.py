import json
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
from command_line import facepose, lines
from PIL import Image

MARKUP = "<img src=x onerror=alert(1)> & Zoë"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def folder(tmp_path_factory, save_photo, save_video, shoot):
    folder = tmp_path_factory.mktemp("evaluation")
    for person, name in enumerate(["ada", "bo", MARKUP]):
        for yaw in (-50, 0, 50):
            save_photo(folder / "people" / name / f"{yaw}.jpg", person, (yaw, 0, 0))
            save_photo(folder / "probes" / name / f"{yaw}.jpg", person, (yaw + 5, 5, 0), seed=1)
    probes = folder / "probes"
    save_photo(probes / "ada" / "mislabelled.jpg", 2, (5, 0, 0), seed=2)
    save_video(probes / "bo" / "mislabelled.mp4", [shoot(0, (50, 0, 0), seed=2)[0]] * 2)
    save_photo(probes / "stranger" / "a.jpg", 9, (20, 0, 0))
    Image.new("RGB", (288, 216), "gray").save(probes / "bo" / "blank.png")
    (probes / "bo" / "broken.jpg").write_text("not a photo")
    shutil.copy(folder / "people" / "ada" / "0.jpg", probes / "ada" / "enrolled.jpg")
    assert facepose("enroll", folder / "gallery", folder / "people").exit_code == 0
    return folder


@pytest.fixture(scope="module")
def outcome(folder):
    return facepose("evaluate", folder / "gallery", folder / "probes", "--report", folder / "out")


def test_the_figures_count_every_kind_of_probe(folder, outcome):
    assert outcome.exit_code == 1 and "broken.jpg: unreadable" in outcome.stderr
    assert "Rank-1 error: 30.8% (4 of 13" in outcome.stdout
    assert "FRR at FAR 1%: not resolved by 25 impostor pairs" in outcome.stdout
    figures = json.loads((folder / "out" / "facepose-report.json").read_text())
    counts = [figures[key] for key in ("probes", "people_probed", "strangers", "no_face")]
    assert counts == [14, 3, 1, 1]
    assert figures["left_out"] == [str(folder / "probes" / "ada" / "enrolled.jpg")]
    assert [b["errors"] for b in figures["error_by_yaw"]["bins"]] == [0, 0, 0, 1, 0, 1, 0]
    assert figures["match"]["wrong_name"]["errors"] == 2
    assert figures["match"]["stranger_named"]["trials"] == 1
    np.testing.assert_allclose(np.array(figures["cmc"])[[0, 2]], [9 / 13, 11 / 13])
    worst = {(e["name"], e["rival"]) for e in figures["worst"][:2]}
    assert worst == {("ada", MARKUP), ("bo", "ada")}


def test_its_scores_are_those_of_identify(folder, outcome):
    figures = json.loads((folder / "out" / "facepose-report.json").read_text())
    (error,) = (e for e in figures["worst"] if e["name"] == "ada")
    (answer,) = lines("identify", folder / "gallery", error["image"])
    scores = {c["name"]: c["score"] for c in answer["candidates"]}
    np.testing.assert_allclose(
        [error["score"], error["rival_score"]], [scores["ada"], scores[MARKUP]], atol=2e-3
    )


def test_the_page_stands_alone_and_names_stay_text(folder, outcome):
    page = Page((folder / "out" / "facepose-report.html").read_text(encoding="utf-8"))
    sources = [a.get("src", a.get("href")) for _, a in page.tags if {"src", "href"} & set(a)]
    assert len(sources) == 6 and all(source.startswith("data:image/") for source in sources)
    assert MARKUP in page.text and "30.8%" in page.text


def test_a_gallery_of_one_is_evaluated_without_verification(folder, tmp_path):
    for part in ("people", "probes"):
        shutil.copytree(folder / part / MARKUP, tmp_path / part / "cy")
    facepose("enroll", tmp_path / "gallery", tmp_path / "people")
    (figures,) = lines("evaluate", tmp_path / "gallery", tmp_path / "probes", "--report", tmp_path)
    assert figures["verification"] is None and figures["cmc"] == [1] and not figures["worst"]


def test_the_enrolled_photos_are_no_test(folder, tmp_path):
    outcome = facepose("evaluate", folder / "gallery", folder / "people", "--report", tmp_path)
    assert outcome.exit_code == 1 and "9 are themselves enrolled" in outcome.stderr
