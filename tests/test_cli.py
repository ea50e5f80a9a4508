import gc
import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import jax
import numpy as np
import pytest
from command_line import facepose, lines, views
from PIL import Image

from facepose_jax import Roster, enroll_folder, identify, load

NAMES = ["ada", "Zoë", "민준"]


@pytest.fixture(scope="module")
def original(tmp_path_factory, save_photo):
    folder = tmp_path_factory.mktemp("original")
    for person, name in enumerate(NAMES):
        for yaw in range(-75, 76, 30):
            save_photo(folder / "people" / name / f"{yaw}.jpg", person, (yaw, 0, 0), seed=yaw + 99)
        save_photo(
            folder / "probes" / f"{person}.jpg", person, (85 - 60 * person, 10, -8), variety=0.0
        )
    Image.new("RGB", (288, 216), "gray").save(folder / "blank.png")
    (folder / "broken.jpg").write_text("not a photo")
    assert facepose("enroll", folder / "gallery", folder / "people").exit_code == 0
    return folder


@pytest.mark.parametrize("model", ["linear", "piecewise", "templates"])
def test_unseen_views_rank_their_person_first(here, model):
    assert facepose("enroll", "gallery", "people", "--model", model).exit_code == 0
    assert load("gallery", Roster).model == model
    answers = lines("identify", "gallery", "probes", "--top", 2)
    for answer, name in zip(answers, NAMES, strict=True):
        first, second = answer["candidates"]
        assert first["name"] == name and first["score"] > second["score"] + 0.1
        assert answer["match"] == name


def test_one_frontal_photo_is_enough_for_other_poses(tmp_path, save_photo):
    probes = []
    for person in range(6):
        save_photo(tmp_path / "people" / str(person) / "a.jpg", person, (0, 0, 0))
        probes += [
            save_photo(tmp_path / f"{person}{y}.jpg", person, (y, 5, 0), seed=1) for y in (-45, 70)
        ]
    facepose("enroll", tmp_path / "gallery", tmp_path / "people")
    answers = lines("identify", tmp_path / "gallery", *probes)
    assert [a["candidates"][0]["name"] for a in answers] == [path.name[0] for path in probes]
    assert sum(a["match"] is not None for a in answers[::2]) >= 3


def test_a_stranger_has_candidates_but_no_match(here, save_photo):
    (answer,) = lines("identify", "gallery", save_photo(here / "stranger.jpg", 9, (20, 0, 0)))
    assert answer["match"] is None and len(answer["candidates"]) == 3


def test_bad_files_get_a_status_and_the_rest_finish(here):
    inputs = ["broken.jpg", "./probes/1.jpg", "blank.png", "absent.jpg"]
    answers = lines("locate", *inputs)
    assert [a["image"] for a in answers] == inputs
    assert [a["status"] for a in answers] == ["unreadable", "ok", "no_face", "unreadable"]
    assert "not an image" in answers[0]["error"]
    face = answers[1]
    np.testing.assert_allclose([face["yaw"], face["pitch"], face["roll"]], [25, 10, -8], atol=7)
    x0, y0, x1, y1 = face["box"]
    x, y = face["landmarks"]["nose_tip"]
    assert x0 < x < x1 and y0 < y < y1 and "left_ear" in face["hidden"] and face["confidence"] > 0.5
    assert facepose("locate", *inputs).exit_code == 1
    assert facepose("identify", "gallery", "blank.png").exit_code == 0
    assert facepose("identify", "gallery").exit_code == 2


def test_drawing_overwrites_nothing(here):
    before = (here / "blank.png").read_bytes()
    assert facepose("locate", "probes/0.jpg", "blank.png", "--draw", ".").exit_code == 0
    assert (here / "blank.png").read_bytes() == before and (here / "blank-2.png").exists()
    assert (np.asarray(Image.open("0.png")) != np.asarray(Image.open("probes/0.jpg"))).any()


def test_enrolling_again_adds_and_replaces_but_loses_nothing(here, save_photo):
    before = (here / "gallery").read_bytes()
    shutil.move("people", "moved")
    assert facepose("enroll", "gallery", "moved").exit_code == 0
    assert (here / "gallery").read_bytes() == before

    shutil.rmtree("moved/Zoë")
    save_photo(here / "moved/ada/15.jpg", 0, (5, 5, 0))
    save_photo(here / "moved/ada/new.jpg", 0, (0, -15, 0))
    save_photo(here / "moved/bo/only.jpg", 4, (0, 0, 0))
    assert facepose("enroll", "gallery", "moved").exit_code == 0
    assert views("gallery") == {"ada": 7, "Zoë": 6, "민준": 6, "bo": 1}
    probe = save_photo(here / "bo.jpg", 4, (12, 4, 0), seed=5)
    assert [a["match"] for a in lines("identify", "gallery", "probes", probe)] == [*NAMES, "bo"]


def test_a_namesake_from_another_folder_or_a_renamed_photo_replaces_nothing(here, save_photo):
    save_photo(here / "second/ada/15.jpg", 0, (5, 5, 0))
    assert facepose("enroll", "gallery", "second").exit_code == 0
    assert views("gallery")["ada"] == 7

    shutil.move("people/Zoë/15.jpg", "people/Zoë/earlier.jpg")
    save_photo(here / "people/Zoë/15.jpg", 1, (5, 5, 0))
    assert "in place of" not in facepose("enroll", "gallery", "people").stderr
    save_photo(here / "second/ada/15.jpg", 0, (-5, 5, 0))
    assert "in place of 1 " in facepose("enroll", "gallery", "second").stderr
    assert views("gallery")["ada"] == 7


def test_odd_paths_are_unreadable_and_stop_nothing(here):
    (here / "empty").mkdir()
    answers = lines("locate", "empty", "", "x" * 300, "probes/1.jpg")
    assert [a["status"] for a in answers] == ["unreadable"] * 3 + ["ok"]


def test_unusable_photos_are_reported_and_the_rest_enrolled(here):
    (here / "people/nobody").mkdir()
    shutil.copy("blank.png", "people/nobody")
    shutil.copy("broken.jpg", "people/ada")
    outcome = facepose("enroll", "new", "people")
    assert outcome.exit_code == 1
    assert all(
        text in outcome.stderr
        for text in ("broken.jpg: unreadable", "blank.png: no face", "photo of nobody")
    )
    assert views("new") == dict.fromkeys(NAMES, 6)


def test_removing_leaves_nothing_of_the_person(here):
    roster = load("gallery", Roster)
    trace = np.asarray(
        roster.views.faces.features[roster.views.owner == roster.names.index("ada")][0]
    ).tobytes()
    assert trace in (here / "gallery").read_bytes()
    assert facepose("remove", "gallery", "ada").exit_code == 0
    assert trace not in (here / "gallery").read_bytes()
    assert [a["match"] for a in lines("identify", "gallery", "probes")] == [None, *NAMES[1:]]

    assert facepose("remove", "gallery", "Zoe\u0308", "민준").exit_code == 0
    assert lines("identify", "gallery", "probes/0.jpg")[0]["candidates"] == []
    assert facepose("enroll", "gallery", "people").exit_code == 0
    assert [a["match"] for a in lines("identify", "gallery", "probes")] == NAMES


@pytest.mark.parametrize(
    "command",
    [
        ("remove", "gallery", "ada", "typo"),
        ("enroll", "gallery", "absent"),
        ("enroll", "gallery", "probes"),
        ("enroll", "blank.png", "people"),
    ],
)
def test_a_failed_command_leaves_the_file_as_it_was(here, command):
    before = (here / command[1]).read_bytes()
    outcome = facepose(*command)
    assert outcome.exit_code == 1 and outcome.stderr.startswith("error: ")
    assert (here / command[1]).read_bytes() == before


@pytest.mark.slow
def test_two_commands_at_once_lose_nobody(here):
    for name in ("one", "two"):
        shutil.copytree("people/ada", f"{name}/{name}")
    command = [sys.executable, "-m", "facepose_jax", "enroll", "gallery"]
    running = [subprocess.Popen([*command, name]) for name in ("one", "two")]
    assert [process.wait() for process in running] == [0, 0]
    assert set(views("gallery")) == {*NAMES, "one", "two"}


@pytest.mark.slow
def test_a_hundred_sizes_of_photo_and_a_hundred_enrolments_compile_a_few_times(here, shoot):
    photo, roster = Image.fromarray(np.uint8(255 * shoot(4, (0, 0, 0))[0])), load("gallery", Roster)
    compiled = []

    def count(event, *_, **__):
        compiled.append(event == "/jax/core/compile/backend_compile_duration")

    jax.monitoring.register_event_duration_secs_listener(count)
    for index in range(100):
        (folder := here / str(index) / str(index)).mkdir(parents=True)
        photo.resize((200 + 7 * index, 150 + 5 * index)).save(folder / "a.bmp")
        roster = enroll_folder(folder.parent, into=roster, report=print).roster
        assert next(identify(roster, ["probes/0.jpg"])).candidates[0].name == "ada"
    jax.monitoring.unregister_event_duration_listener(count)
    assert len(roster.names) == 103 and 0 < sum(compiled) <= 24


@pytest.mark.slow
def test_memory_is_flat_over_a_thousand_calls(here):
    roster, blank = load("gallery", Roster), np.zeros((10, 10), np.uint8)

    def held(calls):
        for index in range(calls):
            list(identify(roster, [blank if index % 10 else "probes/0.jpg"]))
        gc.collect()
        return len(gc.get_objects()), len(jax.live_arrays()), threading.active_count()

    before, after = held(20), held(1000)
    assert after[0] < before[0] + 500 and after[1:] == before[1:]


@pytest.mark.slow
def test_compiled_code_is_kept_in_a_private_folder_and_gives_the_same_answer(here):
    def run(folder, *arguments):
        command = [sys.executable, "-m", "facepose_jax", *arguments]
        settings = os.environ | {"FACEPOSE_COMPILED": str(here / folder)}
        return subprocess.check_output(command, env=settings, text=True)

    arguments = "identify", "gallery", "probes/0.jpg"
    first, kept = run("kept", *arguments), {p: p.stat().st_mtime for p in here.glob("kept/*.trace")}
    assert run("kept", *arguments) == first == facepose(*arguments).stdout
    assert len(kept) == 4 and kept == {p: p.stat().st_mtime for p in here.glob("kept/*.trace")}
    if os.name == "posix":
        assert (here / "kept").stat().st_mode & 0o777 == 0o700
        (here / "open").mkdir()
        (here / "open").chmod(0o777)
        assert run("open", *arguments) == first and not any((here / "open").iterdir())


@pytest.mark.slow
def test_the_demo_and_the_quickstart(tmp_path):
    """From outside the checkout, with XLA's own settings, and with no way to the network."""
    script = """
import sys
def refuse(event, _):
    assert event not in ("socket.connect", "socket.getaddrinfo"), event
sys.addaudithook(refuse)
from facepose_jax.cli import app
app(standalone_mode=False)
exec(sys.stdin.read())
"""
    readme = (Path(__file__).parents[1] / "README.md").read_bytes()
    quickstart = re.search(rb"```python\n(.*?)```", readme, re.DOTALL)[1]
    for name, own in (b"people", b"demo/people"), (b"who.jpg", b"demo/probes/head2/13.jpg"):
        quickstart = quickstart.replace(name, own)
    command = [sys.executable, "-c", script, "demo", "--out", "demo"]
    said = subprocess.check_output(
        command, input=quickstart, cwd=tmp_path, env=os.environ | {"XLA_FLAGS": ""}
    )
    probes, first, named = (int(word) for word in said.split() if word.isdigit())
    assert first == probes == 24 and named >= 20 and said.split()[-1] == b"head2"
    assert Image.open(tmp_path / "demo" / "result.png").width > 1000
    assert "holds other files" in facepose("demo", "--out", tmp_path).stderr
