"""The recognizer of YuNet and SFace, on London's training people."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import jax
import numpy as np
import pytest
from command_line import facepose
from PIL import Image

import facepose_jax as fp
from experiments import data as sets
from experiments.everyday import disguises
from facepose_jax.detection.yunet import propose
from facepose_jax.recognition.matcher import Matcher

pytestmark = pytest.mark.slow
PEOPLE, FRONT, SMILING_FRONT, SMILING_PROFILE = 20, 2, 7, 9


@pytest.fixture(scope="module")
def london(data):
    return [sets.london(person) for person in sets.people("london", "train")[:PEOPLE]]


@pytest.fixture(scope="module")
def seen(sface, london):
    return {
        view: list(
            fp.examine((Image.open(own[view]).reduce(2) for own in london), recognizer=sface)
        )
        for view in (FRONT, SMILING_FRONT, SMILING_PROFILE)
    }


def enrolled(recognizer, results, **options):
    people = {str(index): result for index, result in enumerate(results)}
    return fp.enroll(people, recognizer=recognizer, trust=True, **options).roster


def disguised(recognizer, results, disguise):
    photos = (disguise(disguises.Portrait(r.photo, r.location, i)) for i, r in enumerate(results))
    return list(fp.examine(photos, recognizer=recognizer))


def with_statistics(recognizer, change):
    return replace(recognizer, impostors={k: change(x) for k, x in recognizer.impostors.items()})


def accepted(recognizer, results):
    """The share of strangers' pairs that pass, with each enrolled in turn beside nobody."""
    return np.mean(
        [
            answer.match is not None
            for index, own in enumerate(results)
            for answer in fp.identify(
                enrolled(recognizer, [own]), results[:index] + results[index + 1 :]
            )
        ]
    )


@pytest.mark.parametrize("model", ["mean", "templates", "linear", "piecewise"])
def test_people_are_named_from_one_photo_even_in_profile_and_strangers_are_not(sface, seen, model):
    roster = enrolled(sface, seen[FRONT][:10], model=model)
    for view, least in (SMILING_FRONT, 10), (SMILING_PROFILE, 7):
        names = [answer.match for answer in fp.identify(roster, seen[view])]
        assert all(name in (str(index), None) for index, name in enumerate(names))
        assert sum(name is not None for name in names) >= least


@pytest.mark.parametrize(
    ("change", "sound"),
    [
        (lambda x: x, True),
        (lambda x: replace(x, cohort=0 * x.cohort), False),
        (lambda x: replace(x, cohort=x.cohort[..., ::-1]), False),
        (lambda x: replace(x, mean=(0.0,) * len(x.mean)), False),
        (lambda x: replace(x, spread=tuple(value / 2 for value in x.spread)), False),
    ],
    ids=["shipped", "no cohort", "shuffled cohort", "no mean", "half the spread"],
)
@pytest.mark.parametrize("model", ["mean", "templates", "linear", "piecewise"])
def test_the_statistics_standardise_impostor_scores_unless_damaged(
    sface, seen, model, change, sound
):
    matcher = Matcher(enrolled(with_statistics(sface, change), seen[FRONT], model=model))
    z_scores = np.array(
        [
            matcher.impostors.standardise(scores, matcher.conditions(result, range(PEOPLE)).terms())
            for result, scores in matcher.scored(seen[SMILING_FRONT])
        ]
    )[~np.eye(PEOPLE, dtype=bool)]
    assert (abs(z_scores.mean()) < 0.4 and 0.7 < z_scores.std() < 1.2) == sound


def test_faces_that_the_network_cannot_read_do_not_pass_for_each_other(sface, seen):
    mosaics = disguised(sface, seen[FRONT], disguises.mosaic)
    blind = with_statistics(sface, lambda x: replace(x, usual_length=1.0))
    assert accepted(sface, mosaics) <= 0.03 and accepted(blind, mosaics) > 0.1


def test_a_shared_cover_is_not_taken_for_identity(sface, seen):
    covered = disguised(sface, seen[FRONT], disguises.sunglasses)
    assert accepted(sface, covered) <= 0.01
    answers = fp.identify(enrolled(sface, seen[SMILING_FRONT]), covered)
    assert np.mean([answer.match == str(i) for i, answer in enumerate(answers)]) >= 0.8


def test_two_mostly_covered_faces_are_not_judged(sface, seen):
    bare = seen[FRONT][0]
    covered = replace(bare, covered=0.65)
    for own, probe, match in (bare, covered, "0"), (covered, bare, "0"), (covered, covered, None):
        (answer,) = fp.identify(enrolled(sface, [own]), [probe])
        assert answer.match == match and (match or "both covered" in answer.reason)


def test_enrolment_leaves_out_somebody_elses_photo(sface, seen):
    people = {str(i): [own[i] for own in seen.values()] for i in range(10)}
    people["0"].append(intruder := replace(seen[SMILING_FRONT][1], photo="intruder"))
    done = fp.enroll(people, recognizer=sface, report=lambda _: None)
    assert [(x.photo, x.status) for x in done.skipped] == [(intruder.photo, "someone_else")]


def test_calibration_keeps_the_terms_for_weak_embeddings(sface, seen):
    roster = fp.calibrate(enrolled(sface, seen[FRONT]))
    assert roster.calibration.usual_length == sface.impostors["mean"].usual_length
    assert next(fp.identify(roster, seen[SMILING_FRONT])).match == "0"


def test_yunets_points_and_box_lie_on_the_published_landmarks(sface, london):
    photo = Image.open(london[0][FRONT])
    truth = sets.london_landmarks(sets.people("london", "train")[0])[[0, 1, 87, 93]]
    (score,), ((low, high),), (points,) = propose(sface.locator.network, photo, 60)
    assert score > 0.85 and (low < truth).all() and (truth < high).all()
    assert np.abs(points[[0, 1, 3, 4]] - truth).max() < 0.15 * (truth[1, 0] - truth[0, 0])


def test_every_face_of_a_group_is_found_and_none_elsewhere(sface, seen, rng):
    group = np.hstack([np.asarray(result.photo.reduce(2)) for result in seen[FRONT][:4]])
    roster = enrolled(sface, seen[SMILING_FRONT])
    assert [x.match for x in fp.identify(roster, [group], max_faces=9)] == list("0123")
    empty = [rng.random((200, 260, 3)), np.zeros((200, 260)), np.zeros((3, 3))]
    assert {result.status for result in fp.examine(empty, recognizer=sface)} == {"no_face"}


@pytest.mark.parametrize("degrees", [90, 180])
def test_a_turned_photo_is_named(sface, seen, degrees):
    turned = seen[SMILING_FRONT][3].photo.rotate(degrees)
    (answer,) = fp.identify(enrolled(sface, seen[FRONT]), [turned])
    assert answer.match == "3" and answer.candidates[0].score > 0.7


def test_a_video_is_named_in_every_frame(sface, seen, save_video, tmp_path):
    still = np.asarray(seen[SMILING_FRONT][5].photo)[:336, :336] / 255
    video = save_video(tmp_path / "clip.mp4", [np.roll(still, 3 * i, axis=1) for i in range(4)])
    assert [x.match for x in fp.identify(enrolled(sface, seen[FRONT]), [video])] == ["5"] * 4


def test_the_scores_gradient_is_its_slope_in_the_pixels_and_the_landmarks(sface, seen, rng):
    probe, target = seen[SMILING_PROFILE][0], seen[FRONT][0].face.features[0]
    image = fp.read_image(probe.photo, colour=True)

    @jax.jit
    @jax.value_and_grad
    def score(steps, embedder):
        at = replace(probe.location, landmarks=probe.location.landmarks + 10 * steps[0])
        return embedder(image + steps[1] * image**2, at).features[0] @ target

    _, slopes = score(np.zeros(2), sface.describer)
    for slope, step in zip(slopes, 0.003 * np.eye(2), strict=True):
        difference = score(step, sface.describer)[0] - score(-step, sface.describer)[0]
        assert slope == pytest.approx(difference / 0.006, rel=0.25)


def test_a_gallery_answers_on_a_machine_without_the_networks_files(sface, london, tmp_path):
    for name, own in zip("ab", london, strict=False):
        (tmp_path / "people" / name).mkdir(parents=True)
        (tmp_path / "people" / name / "0.jpg").symlink_to(own[FRONT])
    gallery = tmp_path / "gallery"
    arguments = "enroll", gallery, tmp_path / "people", "--recognizer", "sface"
    assert facepose(*arguments).exit_code == 0 == facepose(*arguments).exit_code
    elsewhere = os.environ | {
        "FACEPOSE_MODELS": "",
        "HF_HOME": str(tmp_path),
        "HF_HUB_OFFLINE": "1",
    }
    photos = london[1][SMILING_FRONT], london[2][SMILING_FRONT]
    command = [sys.executable, "-m", "facepose_jax", "identify", gallery, *photos, "--json"]
    output = subprocess.run(command, env=elsewhere, capture_output=True, check=True).stdout
    assert [json.loads(line)["match"] for line in output.splitlines()] == ["b", None]
