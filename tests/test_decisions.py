import shutil
from dataclasses import replace

import numpy as np
import pytest
from command_line import facepose, lines, views
from PIL import Image
from scipy import stats

import facepose_jax as fp
from facepose_jax.decisions.conditions import Conditions
from facepose_jax.decisions.impostors import RUNNERS_UP, Impostors

NAMES, YAWS = ["ada", "bo", "cy", "di", "ed"], (-50, 0, 50)


@pytest.fixture(scope="module")
def original(tmp_path_factory, save_photo):
    folder = tmp_path_factory.mktemp("decisions")
    for person, name in enumerate([*NAMES, "stranger"]):
        for yaw in YAWS:
            save_photo(folder / "people" / name / f"{yaw}.jpg", person, (yaw, 0, 0))
        save_photo(folder / "probes" / name / "a.jpg", person, (5, 5, 0), seed=1)
    (folder / "people" / "stranger").rename(folder / "stranger")
    assert facepose("enroll", folder / "gallery", folder / "people").exit_code == 0
    return folder


@pytest.mark.parametrize("people", [1, 5, 30, 1000])
@pytest.mark.parametrize("camera", [0, 1.5])
def test_strangers_pass_at_no_more_than_the_rate_whatever_the_gallery(rng, people, camera):
    impostors, given = Impostors((0, 0, 0, 0), (0.1, 0, 0, 0), skew=0.05, camera=1.5), np.ones(4)
    z = rng.normal(size=(4000, people))
    scores = 0.1 * camera + (1 - 0.1 * camera) * 0.1 * (z + 0.05 * (z * z - 1))
    best = -np.sort(-scores, axis=1)[:, : RUNNERS_UP + 1]
    bars = [impostors.threshold(0.05, people, given, row[1:] / 0.1, people - 1) for row in best]
    passed = np.mean(best[:, 0] >= bars)
    assert passed <= 0.05
    # Nor is it needlessly strict, once the runners-up show what the camera adds.
    assert passed > 0.005 or (not camera and people < 30)
    assert replace(impostors, skew=0).reached_by(0.001) == pytest.approx(stats.norm.isf(0.001))


def test_the_bar_rises_with_coverage_in_profile_and_under_covers():
    def bar(model, *given):
        impostors = fp.default_recognizer().impostors[model]
        return np.dot(impostors.moments(Conditions(*given).terms()), [1, 3])

    assert bar("piecewise", 0.1, 0, 1) < bar("piecewise", 1, 0, 1) < bar("piecewise", 1, 1.5, 1)
    assert (
        bar("linear", 1, 0, 1) < bar("linear", 1, 0, 1, 0.3, 0) < bar("linear", 1, 0, 1, 0.3, 0.3)
    )
    assert bar("linear", 1, 0, 1, 0.3, np.nan) == bar("linear", 1, 0, 1, 0.3, 0.3)


@pytest.mark.parametrize("removed", [[], NAMES[1:]], ids=["five", "one"])
def test_identify_and_verify_accept_the_person_and_nobody_else(here, removed):
    if removed:
        facepose("remove", "gallery", *removed)
    matches = [answer["match"] for answer in lines("identify", "gallery", "probes", "stranger")]
    assert matches == [None if name in removed else name for name in NAMES] + [None] * 4
    answers = lines("verify", "gallery", "ada", "probes")
    assert [answer["accepted"] for answer in answers] == [True] + [False] * 5
    assert all((a["score"] >= a["threshold"]) == a["accepted"] for a in answers)
    assert "match" not in answers[0] and "candidates" not in answers[0]


def test_verify_says_no_without_a_face_and_fails_for_an_unknown_name(here):
    Image.new("L", (200, 200)).save("blank.png")
    (answer,) = lines("verify", "gallery", "ada", "blank.png")
    assert (answer["status"], answer["accepted"], answer["score"]) == ("no_face", False, None)
    outcome = facepose("verify", "gallery", "ada", "probes/ada", "probes/bo", "blank.png")
    assert outcome.exit_code == 0
    assert [line.split()[1] for line in outcome.stdout.splitlines()] == ["yes", "no", "no"]
    outcome = facepose("verify", "gallery", "typo", "probes")
    assert outcome.exit_code == 1 and "not enrolled: typo" in outcome.stderr


def threshold(*options):
    return lines("identify", "gallery", "probes/ada", *options)[0]["threshold"]


def test_another_rate_moves_the_threshold_and_can_be_saved(here):
    usual, strict = threshold(), threshold("--false-accepts", 1e-6)
    assert threshold("--false-accepts", 0.2) < usual < strict
    assert facepose("calibrate", "gallery", "--false-accepts", 1e-6).exit_code == 0
    assert threshold() == strict and threshold("--false-accepts", 0.01) == usual
    assert facepose("identify", "gallery", "probes", "--false-accepts", 1).exit_code == 2
    with pytest.raises(ValueError, match=r"such as 0\.01"):
        fp.identify(fp.load("gallery", fp.Roster), [], false_accepts=float("nan"))


def test_a_calibration_follows_the_photos_and_stays_with_the_gallery(here):
    assert facepose("calibrate", "gallery", "probes").exit_code == 0
    calibrated, roster = threshold(), fp.load("gallery", fp.Roster)
    assert [a["match"] for a in lines("identify", "gallery", "probes")] == [*NAMES, None]

    # Strangers who are the enrolled people's doubles show that the threshold is too low.
    for name in NAMES:
        shutil.copytree(f"probes/{name}", f"doubles/{name}'s double")
    stricter = next(fp.identify(fp.calibrate(roster, "doubles"), ["probes/ada/a.jpg"]))
    assert stricter.threshold > calibrated + 0.1

    shutil.move("stranger", "people")
    facepose("enroll", "gallery", "people")
    facepose("remove", "gallery", "stranger")
    assert threshold() == calibrated
    assert "calibrate again" in facepose("enroll", "gallery", "people", "--model", "linear").stderr
    facepose("remove", "gallery", *NAMES[1:])
    assert "takes 20 pairs" in facepose("calibrate", "gallery", "probes").stderr


def test_order_and_batching_change_no_answer_and_ties_are_repeatable(here):
    shutil.copytree("people/ada", "people/ada's twin")
    roster = fp.enroll_folder("people", trust=True).roster
    photos = [*here.glob("probes/*/*.jpg"), *here.glob("people/*/*.jpg")]

    def answers(photos):
        return [(r.match, r.candidates, r.threshold) for r in fp.identify(roster, photos, top=99)]

    together = answers(photos)
    assert together == answers(photos[::-1])[::-1] == [answers([photo])[0] for photo in photos]
    for _, candidates, _ in together:
        names = [candidate.name for candidate in candidates]
        assert len(names) == 6 and abs(names.index("ada") - names.index("ada's twin")) == 1


@pytest.mark.slow
def test_enrolment_leaves_out_crowds_and_other_people_and_says_so(here):
    crowd = np.hstack([Image.open(f"probes/{name}/a.jpg") for name in ("stranger", "bo")])
    Image.fromarray(crowd).save("people/bo/crowd.png")
    crowd = np.hstack([Image.open(f"probes/{name}/a.jpg") for name in ("stranger", "ed")])
    Image.fromarray(crowd).save("people/di/others.png")
    for yaw in YAWS[:2]:
        shutil.copy("probes/ada/a.jpg", f"people/ada/again{yaw}.jpg")
        shutil.copy(f"stranger/{yaw}.jpg", f"people/ada/!{yaw}.jpg")
    shutil.copy("probes/ed/a.jpg", "people/cy/ed.jpg")
    expected = dict.fromkeys(NAMES, 3) | {"ada": 4, "bo": 4}
    for gallery in ("gallery", "new"):
        outcome = facepose("enroll", gallery, "people")
        assert outcome.exit_code == 0 and views(gallery) == expected
        assert "others.png: left out, since it shows several faces" in outcome.stderr
        assert outcome.stderr.count("shows somebody else") == 3
        before = (here / gallery).read_bytes()
        facepose("enroll", gallery, "people")
        assert (here / gallery).read_bytes() == before
    facepose("enroll", "gallery", "people", "--trust")
    assert sum(views("gallery").values()) == sum(expected.values()) + 4


def test_python_is_told_of_doubts_and_of_missing_people(here):
    shutil.copytree("probes/ada", "few/ada")
    shutil.copy("probes/bo/a.jpg", "few/ada/b.jpg")
    (here / "few" / "nobody").mkdir()
    with (
        pytest.warns(UserWarning, match=r"b\.jpg: enrolled, but check it"),
        pytest.raises(fp.MissingPeopleError, match="photo of nobody") as caught,
    ):
        fp.enroll_folder("few")
    assert caught.value.enrolment.roster.view_counts() == {"ada": 2}


def test_a_new_persons_photo_of_somebody_enrolled_is_refused_or_else_reported(here):
    for name in ("alias", "new"):
        (here / "more" / name).mkdir(parents=True)
    shutil.copy("probes/ada/a.jpg", "more/alias")
    shutil.copy("probes/bo/a.jpg", "more/new/!.jpg")
    shutil.copy("stranger/50.jpg", "more/new")
    said = facepose("enroll", "gallery", "more").stderr
    assert "a.jpg: enrolled, but check it: it looks like ada" in said
    assert "!.jpg: left out" in said and views("gallery")["new"] == 1


def test_swapped_photos_can_be_put_right(here):
    for holders in (["bo", "ada"], ["ada", "bo"]):
        for name, holder in zip(["ada", "bo"], holders, strict=True):
            shutil.copytree(f"probes/{name}", f"two/{holder}", dirs_exist_ok=True)
        said = facepose("enroll", "new", "two").stderr
    assert said.startswith("Enrolled 2 views in place of 2")
    assert lines("identify", "new", "people/ada/0.jpg")[0]["match"] == "ada"


def test_a_change_to_somebody_else_or_a_folder_that_shares_a_file_replaces_nothing(here):
    before = (here / "gallery").read_bytes()
    shutil.copy("probes/bo/a.jpg", "people/ada/0.jpg")
    shutil.move("people/cy", "2024")
    (here / "people" / "cy").mkdir()
    shutil.move("2024", "people/cy")
    assert "0.jpg: left out" in facepose("enroll", "gallery", "people").stderr
    assert (here / "gallery").read_bytes() == before

    for name, source in ("ada", "probes/ada/a.jpg"), ("bo", "people/bo/0.jpg"):
        (here / "other" / name).mkdir(parents=True)
        shutil.copy(source, f"other/{name}/0.jpg")
    facepose("enroll", "gallery", "other")
    assert views("gallery") == dict.fromkeys(NAMES, 3) | {"ada": 4}


def test_a_video_of_two_people_is_left_out(here, save_video, shoot):
    both = np.hstack([shoot(person, (0, 0, 0))[0] for person in (0, 5)])
    save_video(here / "people" / "ada" / "both.mp4", [both] * 3)
    assert (
        "both.mp4: left out, since it shows several"
        in facepose("enroll", "gallery", "people").stderr
    )
    assert views("gallery")["ada"] == 3


def test_a_gallery_holds_no_path_and_no_name_of_the_removed(here):
    assert facepose("remove", "gallery", "ada").exit_code == 0
    content = (here / "gallery").read_bytes()
    assert b'\\"bo\\"' in content
    assert not any(text in content for text in (b'\\"ada\\"', b".jpg", b"people/", b"JFIF"))
