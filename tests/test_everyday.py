"""Turned photos, group photos, covered faces, and folders as people really keep them."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from command_line import facepose, lines
from PIL import Image

import facepose_jax as fp
from experiments.everyday import disguises
from facepose_jax.core import pose_to_rotation
from facepose_jax.decisions.cohort import cohort_spread, fit_cohort
from facepose_jax.detection import graph_search

PEOPLE = 16


@pytest.fixture(scope="module")
def photo(shoot):
    return lambda *a, **k: Image.fromarray(np.uint8(255 * shoot(*a, **k)[0]))


@pytest.fixture(scope="module")
def bare(photo):
    return list(fp.examine(photo(person, (0, 0, 0)) for person in range(PEOPLE)))


def disguised(results, disguise):
    photos = (disguise(disguises.Portrait(r.photo, r.location, i)) for i, r in enumerate(results))
    return list(fp.examine(photos))


def enrolled(people, **options):
    return fp.enroll(people, report=lambda _: None, **options)


@pytest.mark.parametrize("degrees", [90, 180, 270])
@pytest.mark.parametrize("yaw", [0, 70])
def test_a_turned_photo_gives_the_true_pose_and_the_same_face(photo, degrees, yaw):
    upright = photo(1, (yaw, 0, 0))
    before, after = fp.examine([upright, upright.rotate(-degrees, expand=True)])
    turn = pose_to_rotation(np.radians([0.0, 0, degrees]))
    expected = turn @ pose_to_rotation(before.location.pose)
    np.testing.assert_allclose(pose_to_rotation(after.location.pose), expected, atol=0.06)
    assert np.corrcoef(before.face.features.ravel(), after.face.features.ravel())[0, 1] > 0.85


@pytest.mark.parametrize("degrees", [90, 180])
def test_a_turned_face_in_a_given_box_gets_its_true_roll(photo, degrees):
    turned = photo(1, (0, 0, 0)).rotate(-degrees)
    (result,) = fp.examine([turned], boxes=[(94, 58, 194, 158)])
    assert np.cos(result.location.pose[2] - np.radians(degrees)) > 0.99


def test_an_upright_face_takes_one_search(photo, monkeypatch):
    calls, search = [], graph_search._search
    monkeypatch.setattr(graph_search, "_search", lambda *a, **k: calls.append(1) or search(*a, **k))
    assert next(fp.examine([photo(1, (30, 0, 0))])).status == "ok" and len(calls) == 1


@pytest.mark.slow
@pytest.mark.parametrize("degrees", [0, 90])
def test_every_small_face_in_a_large_photo_is_found(photo, degrees):
    crowd = Image.new("RGB", (4000, 3000), "gray")
    for index in range(30):
        place = 150 + 630 * (index % 6), 150 + 550 * (index // 6)
        crowd.paste(photo(index % PEOPLE, (0, 0, 0)), place)
    crowd = crowd.rotate(degrees, expand=True)
    assert [result.status for result in fp.examine([crowd], max_faces=50)] == ["ok"] * 30
    assert next(fp.examine([crowd])).status == "ok"


@pytest.mark.parametrize("zoom", [1, 3])
def test_a_box_lies_within_its_photo(photo, zoom):
    whole = photo(1, (0, 0, 0)).resize((288 * zoom, 216 * zoom))
    for box in (115, 75, 288, 216), (0, 0, 175, 140):
        part = whole.crop((zoom * np.array(box) - [0, 0, 1, 1]).tolist())
        (result,) = fp.examine([part])
        corners = result.location.box.reshape(2, 2)
        assert (corners >= 0).all() and (corners <= np.array(part.size) - 1).all()


def test_covered_nodes_are_marked_and_the_others_are_not(bare, graph):
    eyes, mouth = ([part in name for name in graph.shape.names] for part in ("_eye", "lip"))

    def share(results, nodes):
        return np.mean([r.location.covered[nodes] for r in results if r.location is not None])

    shaded, masked = (disguised(bare, x) for x in (disguises.sunglasses, disguises.mask))
    assert min(share(shaded, eyes), share(masked, mouth)) > 0.9
    assert max(share(shaded, mouth), share(masked, eyes), share(bare, slice(None))) < 0.15


def test_covers_are_marked_whatever_found_the_face(bare, graph):
    (shaded,) = disguised(bare[:1], disguises.sunglasses)
    plain = replace(fp.default_recognizer(), graph=replace(graph, occlusion=None))
    (found,) = fp.examine([shaded.photo], recognizer=plain)
    given = fp.examine([shaded.photo], landmarks=[[bare[0].location, shaded.location]])
    for result in (found, *given):
        assert result.covered == pytest.approx(shaded.covered, abs=0.08) and result.covered > 0.15


@pytest.mark.parametrize(
    "name", ["sunglasses", "mask", "eye_patch", "face_paint", "night", "caption"]
)
def test_a_shared_cover_is_not_taken_for_identity(photo, name):
    # Each has a scene of their own, so that the cover is all that they share.
    bare = list(fp.examine(photo(person, (0, 0, 0), seed=person) for person in range(PEOPLE)))
    disguise = getattr(disguises, name)
    covered = [r for r in disguised(bare, disguise) if r.face is not None]
    others, accepted = enrolled({"ada": bare[0], "bo": bare[1]}).roster, []
    for index, own in enumerate(covered[2:], 2):
        roster = enrolled({"covered": own}, into=others, trust=True).roster
        strangers = covered[2:index] + covered[index + 1 :]
        accepted += [r.match is not None for r in fp.verify(roster, "covered", strangers)]
    # Paint outweighs the little texture that rendered skin has. See docs/results-everyday.md.
    limit = {"face_paint": 0.06, "eye_patch": 0.03}.get(name, 0.01)
    assert len(accepted) > 100 and np.mean(accepted) <= limit


def test_a_person_in_sunglasses_is_still_named(bare, photo):
    later = list(fp.examine(photo(person, (8, 0, 0), seed=2) for person in range(8)))
    roster = enrolled({str(i): result for i, result in enumerate(bare)}).roster
    answers = list(fp.identify(roster, disguised(later, disguises.sunglasses)))
    assert sum(answer.candidates[0].name == str(i) for i, answer in enumerate(answers)) >= 7
    named = [answer.match == str(i) for i, answer in enumerate(answers) if answer.match]
    assert len(named) >= 2 and all(named)


def test_a_face_of_which_too_little_is_seen_is_unknown_with_the_reason(bare, tmp_path):
    smudge = disguises.Portrait(bare[0].photo, bare[0].location, 0).shrunk(11, Image.BICUBIC)
    smudge.save(path := tmp_path / "smudge.png")
    fp.save(tmp_path / "gallery", enrolled({"ada": bare[0]}).roster)
    (answer,) = lines("identify", tmp_path / "gallery", path)
    assert answer["match"] is None and "too little" in answer["reason"]
    assert answer["candidates"] and "nose_tip" in answer["covered"]
    assert "too little" in facepose("verify", tmp_path / "gallery", "ada", path).stdout
    with pytest.warns(UserWarning, match="check it: too little"):
        roster = fp.enroll({"ada": smudge}).roster
    assert "enrolled photos" in next(fp.identify(roster, bare[:1])).reason


def test_statistics_that_know_no_covers_name_nobody_under_a_shared_one(bare):
    shaded = disguised(bare[:2], disguises.sunglasses)
    roster = enrolled({"ada": shaded[0], "bo": bare[1]}).roster
    roster = replace(roster, calibration=fp.Impostors((0, 0, 0, 0), (0.1, 0, 0, 0), 0, 0))
    same, other = fp.identify(roster, shaded)
    assert same.match is None and "both covered" in same.reason and other.match == "bo"


def test_the_cohorts_axes_give_the_spread_of_its_scores(rng):
    faces = fp.Face(
        rng.normal(size=(300, 3, 4)) * [4, 2, 1, 1], np.zeros((300, 2)), np.ones((300, 3))
    )
    rows = faces.features.reshape(300, -1)
    rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    found = cohort_spread(fit_cohort(faces, axes=12), fp.core.take(faces, 0))
    assert found == pytest.approx(np.sqrt(np.mean((rows @ rows[0]) ** 2)), rel=1e-4)


def test_copies_of_a_wrong_photo_count_once(photo):
    wrong = photo(2, (0, 0, 0))
    copies = [wrong, wrong, *(wrong.resize((288 + n, 216 + n)) for n in (8, 16, 24))]
    right = [photo(1, (0, 0, 0)), photo(1, (10, 5, 0), seed=1)]
    done = enrolled({"ada": copies + right})
    assert not {"ada[5]", "ada[6]"} & {r.label for r in done.skipped + done.doubted}
    assert len(done.skipped + done.doubted) == 4


@pytest.mark.parametrize(("noise", "left_out"), [(0.5, True), (2.2, False)])
def test_a_misfit_is_left_out_only_where_right_photos_reliably_match(bare, rng, noise, left_out):
    def face(look):
        features = look + noise * rng.normal(size=look.shape)
        features /= np.linalg.norm(features, axis=1, keepdims=True)
        return fp.Face(features, np.zeros(2), np.ones(47))

    looks = rng.normal(size=(13, 47, 32))
    people = {str(i): [face(look) for _ in range(3)] for i, look in enumerate(looks[1:])}
    people["0"].append(face(looks[0]))
    done = enrolled(people)
    assert [r.label for r in done.skipped] == ["0[3]"] * left_out
    assert left_out or "0[3]" in [r.label for r in done.doubted]


def test_the_persons_own_face_is_taken_from_among_bystanders(photo):
    crowd = np.hstack([photo(person, (5, 5, 0), seed=1) for person in (3, 1, 4)])
    with warnings.catch_warnings(action="error"):
        roster = fp.enroll({"ada": [crowd, photo(1, (0, 0, 0))]}).roster
    faces = [result.face for result in fp.examine([crowd], max_faces=3)]
    likeness = [np.sum(face.features * roster.views.faces.features[1]) for face in faces]
    assert roster.view_counts() == {"ada": 2} and np.argmax(likeness) == 1
