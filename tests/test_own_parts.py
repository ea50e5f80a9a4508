"""Users' own extractors, person models and locators, and stepping in with boxes and faces."""

import os
import subprocess
import sys
from dataclasses import replace
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from command_line import facepose, lines
from PIL import Image

import facepose_jax as fp
from facepose_jax.decisions.fitting import Sample, fitted
from facepose_jax.io import registry

pytestmark = pytest.mark.filterwarnings("ignore:nobody is named", "ignore:no photo was checked")


@fp.register("tests.Projection")
class Projection(fp.features.Extractor):
    network: eqx.nn.MLP
    crop = fp.features.Crop(pixels=8, span=1.0)

    def __init__(self, seed):
        self.network = eqx.nn.MLP(64, 16, 32, 1, key=jax.random.key(seed))

    def extract(self, image, location):
        return self.network(image.ravel())


@fp.register("tests.Colours")
class Colours(fp.features.Extractor):
    gains: np.ndarray
    colour, traceable, crop = True, False, fp.features.Crop(pixels=48, span=1.5)

    def extract(self, image, location):
        assert type(image) is type(self.gains) is type(location.landmarks) is np.ndarray
        x, y = location.landmarks.round().astype(int).clip(0, 47).T
        return fp.Face(self.gains * image[y, x], np.zeros(0), location.visibility)


@fp.register("tests.Centre")
class Centre(NamedTuple):
    mean: jax.Array
    views: jax.Array


@fp.register("tests.Distance")
class Distance(fp.gallery.PersonModel):
    power: int = 2

    def fit(self, views):
        used = views.weights.any(axis=1)
        return Centre(jnp.sum(views.features, axis=0) / jnp.maximum(used.sum(), 1), used.sum())

    def compare(self, models, probe):
        return -1000 * jnp.sum(abs(models.mean - probe.features[None]) ** self.power, axis=(1, 2))


class Given(fp.detection.Detector):
    hints: list

    def detect(self, image):
        assert image.dtype == np.uint8 and image.shape[2] == 3
        return self.hints


@pytest.fixture(scope="module")
def original(tmp_path_factory, save_photo):
    folder = tmp_path_factory.mktemp("own")
    for person, name in enumerate(["ada", "bo"]):
        for yaw in (-40, 0, 40):
            save_photo(folder / "people" / name / f"{yaw}.jpg", person, (yaw, 0, 0))
    save_photo(folder / "who.jpg", 1, (25, 5, 0), seed=3)
    return folder


def crowd(rng, people, views):
    """Faces that all share much, and more so in one of three lights, as poor features do."""
    lights, own = np.random.default_rng(1).normal(size=(3, 1, 16)), rng.normal(size=(people, 1, 16))
    noise = 0.2 * rng.normal(size=(people, views, 1, 16))
    features = 3 + 0.4 * lights[rng.integers(3, size=(people, views))] + own[:, None] + noise
    return fp.Face(features, np.zeros((people, views, 2)), np.ones((people, views, 1)))


def roster_of(faces, recognizer):
    people = {str(i): fp.core.take(faces, i) for i in range(len(faces.features))}
    return fp.enroll(people, recognizer=recognizer).roster


@pytest.mark.parametrize("models", [None, {"distance": Distance()}], ids=["cosine", "distance"])
@pytest.mark.parametrize("source", ["gallery", "labelled"])
def test_thresholds_from_nothing_name_people_and_few_strangers(rng, tmp_path, models, source):
    faces = crowd(rng, 30, 5)
    recognizer = fp.build_recognizer(extractor=Projection(0), models=models)
    roster = roster_of(fp.core.take(faces, np.s_[:, :3]), recognizer)
    probes, strangers = (fp.core.take(x, np.s_[:, -1]) for x in (faces, crowd(rng, 600, 1)))
    with pytest.warns(UserWarning, match="calibrate"):
        answers = list(fp.identify(roster, probes))
    assert [a.candidates[0].name for a in answers] == list(roster.names)
    assert all(a.match is a.threshold is None and "calibrate" in a.reason for a in answers)

    labelled = {name: fp.core.take(faces, (int(name), 3)) for name in roster.names}
    fp.save(tmp_path / "saved", fp.calibrate(roster, labelled if source == "labelled" else None))
    roster = fp.load(tmp_path / "saved", fp.Roster)
    assert np.mean([a.match is not None for a in fp.identify(roster, strangers)]) <= 0.01
    lenient = fp.verify(roster, "7", probes, false_accepts=0.1)
    accepted = [a.match is not None for a in lenient]
    assert accepted[7] and sum(accepted) <= 4


@pytest.mark.parametrize("draw", ["normal", "laplace", "gumbel", "uniform"])
def test_fitted_statistics_bound_the_tail_of_any_scores(rng, draw):
    given = np.column_stack([np.ones(400), rng.random((400, 3))])
    impostors = fitted(Sample(50 * getattr(rng, draw)(size=400) + 30 * given[:, 1], given, 400))
    later = 50 * getattr(rng, draw)(size=200_000) + 30 * given[0, 1]
    for share in (0.1, 0.01, 0.001):
        assert np.mean(later >= impostors.threshold(share, 1, given[0], [], 0)) <= share
    assert np.mean(later >= impostors.threshold(0.3, 1, given[0], [], 0)) > 0.01


def test_too_few_people_or_scores_that_are_all_alike_give_no_thresholds(rng):
    recognizer = fp.build_recognizer(extractor=Projection(0))
    with pytest.raises(ValueError, match="10 enrolled people"):
        fp.calibrate(roster_of(crowd(rng, 9, 2), recognizer))
    with pytest.raises(ValueError, match="score alike"):
        fp.calibrate(roster_of(fp.core.take(crowd(rng, 1, 1), np.zeros(10, int)), recognizer))


def test_other_features_or_models_lose_the_shipped_thresholds_and_a_locator_keeps_them(here):
    shipped = fp.default_recognizer()
    describer = replace(shipped.describer, whitening=shipped.describer.whitening[:, ::-1])
    for recognizer, named in [
        (replace(shipped, describer=describer), False),
        (replace(shipped, kinds={"piecewise": fp.gallery.Templates()}), False),
        (replace(shipped, describer=jax.device_get(shipped.describer)), True),
        (fp.build_recognizer(locator=Given([(95, 55, 190, 165)])), True),
    ]:
        roster = fp.enroll_folder("people", recognizer=recognizer).roster
        assert next(fp.identify(roster, ["who.jpg"])).match == ("bo" if named else None)
    swapped = replace(roster, recognizer=replace(shipped, describer=describer))
    for use in (lambda: fp.identify(swapped, []), lambda: fp.enroll("people", into=swapped)):
        with pytest.raises(ValueError, match="fingerprint"):
            use()


def test_a_fingerprint_follows_the_fields_and_survives_saving(tmp_path):
    extractors = Projection(0), Projection(1), Colours(np.ones(3)), Colours(np.float64(0.1))
    assert len({extractor.fingerprint for extractor in extractors}) == 4
    for extractor in extractors:
        fp.save(tmp_path / "saved", extractor)
        assert fp.load(tmp_path / "saved", type(extractor)).fingerprint == extractor.fingerprint
    with pytest.raises(TypeError, match="`fingerprint` property"):
        _ = Colours(lambda x: x).fingerprint


def test_an_untraceable_extractor_gets_colour_and_landmarks_in_its_crop(here, shoot):
    fp.save("saved", fp.build_recognizer(extractor=Colours(np.ones(3))))
    recognizer, photo = fp.load("saved", fp.Recognizer), shoot(1, (20, 0, 25))[0]
    large = Image.fromarray(np.uint8(255 * photo)).resize((1440, 1080), Image.BICUBIC)
    small, large = fp.examine([photo, large], recognizer=recognizer)
    seen = small.location.visibility > 0.5
    expected = fp.core.sample(jnp.asarray(photo), small.location.landmarks)
    for result in (small, large):
        assert np.median(np.abs(result.face.features - expected)[seen]) < 0.03
    roster = fp.enroll_folder("people", recognizer=recognizer).roster
    assert next(fp.identify(roster, ["who.jpg"])).candidates[0].name == "bo"
    with pytest.raises(ValueError, match="another extractor"):
        list(fp.identify(roster, fp.examine(["who.jpg"])))
    broken = fp.build_recognizer(extractor=Colours(np.full(3, np.nan)))
    assert "NaN" in next(fp.examine([photo], recognizer=broken)).error


def test_parts_that_are_not_registered_are_named(here, monkeypatch):
    fp.save("saved", fp.build_recognizer(extractor=Projection(0)))
    before = (here / "saved").read_bytes()
    with pytest.raises(fp.UnregisteredPartError, match=r"test_own_parts\.Given"):
        fp.save("saved", fp.build_recognizer(locator=Given([])))
    assert (here / "saved").read_bytes() == before
    with pytest.raises(ValueError, match="belongs to"):
        fp.register("describer")(Given)
    with pytest.raises(TypeError, match="subclass of Extractor"):
        replace(fp.default_recognizer(), describer=lambda image, location: None)
    monkeypatch.delitem(registry._BY_TAG, "tests.Projection")
    with pytest.raises(fp.UnregisteredPartError, match=r"saved holds a 'tests\.Projection'"):
        fp.load("saved", fp.Recognizer)
    assert "--parts" in facepose("locate", "who.jpg", "--recognizer", "saved").stderr


def test_the_command_line_takes_a_saved_recognizer_and_calibrates_it(here, rng):
    recognizer = fp.build_recognizer(extractor=Projection(0), models={"distance": Distance()})
    fp.save("mine", recognizer)
    for _ in range(2):
        assert facepose("enroll", "gallery", "people", "--recognizer", "mine").exit_code == 0
    assert facepose("enroll", "gallery", "people", "--recognizer", "gabor").exit_code == 1
    assert facepose("enroll", "gallery", "people", "--model", "typo").exit_code == 2
    (answer,) = lines("identify", "gallery", "who.jpg")
    assert answer["match"] is None and "facepose calibrate" in answer["reason"]
    assert "no threshold" in facepose("verify", "gallery", "bo", "who.jpg").stdout

    fp.save("crowd", roster_of(crowd(rng, 12, 2), recognizer))
    assert facepose("calibrate", "crowd").exit_code == 0
    assert facepose("enroll", "new", "people", "--recognizer", "crowd", "--trust").exit_code == 0
    assert "threshold" in lines("identify", "new", "who.jpg")[0]


@pytest.mark.slow
def test_a_change_to_a_users_code_is_not_hidden_by_kept_traces(here):
    code = """
import facepose_jax as fp

@fp.register("mine.Constant")
class Constant(fp.gallery.PersonModel):
    def fit(self, views):
        return {{"total": views.weights.sum()}}

    def compare(self, models, probe):
        return 0 * models["total"] + {}

fp.save("mine", fp.build_recognizer(models={{"constant": Constant()}}))
"""

    def run(*arguments):
        command = [sys.executable, "-B", "-m", "facepose_jax", "--parts", "mine.py", *arguments]
        return subprocess.check_output(command, env=os.environ | {"FACEPOSE_COMPILED": "kept"})

    (here / "mine.py").write_text(code.format(3))
    run("enroll", "gallery", "people", "--recognizer", "mine")
    assert b"ada 3.00" in run("identify", "gallery", "who.jpg")
    (here / "mine.py").write_text(code.format(4))
    assert b"ada 4.00" in run("identify", "gallery", "who.jpg")


def test_boxes_and_landmarks_choose_the_faces(here, shoot, graph):
    (left, first), (right, second) = shoot(0, (-20, 0, 0)), shoot(1, (25, 5, 0), seed=3)
    both, roster = np.hstack([left, right]), fp.enroll_folder("people").roster
    points = [first.landmarks, second.landmarks + np.array([288, 0])]
    boxes = [np.concatenate([x.min(axis=0), x.max(axis=0)]) for x in points]
    five = ["right_eye", "left_eye", "nose_tip", "mouth_right", "mouth_left"]
    named = [{name: x[graph.shape.names.index(name)] for name in five} for x in points]

    def matches(photos, **hints):
        return [result.match or result.status for result in fp.identify(roster, photos, **hints)]

    assert matches([both, both], boxes=[boxes[::-1], boxes[0]]) == ["bo", "ada", "ada"]
    assert matches([both, both], landmarks=[named, points[1]]) == ["ada", "bo", "bo"]
    blank = np.full_like(both, 0.5)
    assert matches([blank, both, "who.jpg"], boxes=[boxes[0], [], None]) == ["no_face"] * 2 + ["bo"]
    assert "x0 < x1" in next(fp.examine([both], boxes=[(50, 50, 20, 20)])).error
    assert "at least four" in next(fp.examine([both], landmarks=[{"chin": (1, 2)}])).error
    (kept,) = fp.examine([both], landmarks=[points[1]])
    np.testing.assert_allclose(kept.location.landmarks, points[1], atol=1e-3)
    for hints, cause in [
        ({"boxes": [50, 50, 120, 120]}, "for each photo"),
        ({"boxes": [None, None]}, "for each photo"),
        ({"landmarks": [{"snout": (1, 2)}]}, "no node named snout"),
        ({"landmarks": [np.zeros((68, 2))]}, "got shape"),
    ]:
        with pytest.raises(ValueError, match=cause):
            matches([both], **hints)


def test_folders_mappings_results_and_faces_all_give_the_same_scores(here):
    def scores(roster, probes):
        return [[dict(r.candidates)[n] for n in ("ada", "bo")] for r in fp.identify(roster, probes)]

    def files(name):
        return sorted(here.glob(f"people/{name}/*"))

    expected = scores(roster := fp.enroll_folder("people").roster, files("*"))
    results = list(fp.examine("people"))
    faces = fp.core.stack(result.face for result in results)
    for probes in ("people", [here / "people" / "ada", "people/bo"], results, faces):
        assert scores(roster, probes) == expected
    for people in [
        {"ada": "people/ada", "bo": files("bo")},
        {"ada": map(fp.read_image, files("ada")), "bo": [x.read_bytes() for x in files("bo")]},
        {"ada": results[:3], "bo": fp.core.take(faces, slice(3, None))},
    ]:
        np.testing.assert_allclose(scores(fp.enroll(people).roster, results), expected, atol=1e-3)


def test_a_mapping_adds_only_what_is_new_and_names_what_it_leaves_out(here):
    said, photo = [], fp.read_image("who.jpg")
    people = {"ada": "people/ada", "bo": [photo, np.zeros((50, 50)), np.zeros(3), "absent.jpg"]}
    first = fp.enroll(people, report=said.append)
    assert first.added == 4 and {line.split(":")[0] for line in said} == {
        "bo[1]",
        "bo[2]",
        "absent.jpg",
    }
    assert fp.enroll(people, into=first.roster, report=said.append).roster is first.roster
    done = fp.evaluate_folder(first.roster, {"bo": [photo, *fp.examine("people/bo")]})
    assert done.enrolled_files == ["bo[0]"] and len(done.probes) == 3
    with pytest.raises(fp.MissingPeopleError, match="nobody"):
        fp.enroll({"nobody": []})


def test_faces_of_other_features_need_their_own_recognizer(rng, here):
    for shape in (47, 32), (1, 64):
        with pytest.raises(ValueError, match="Precomputed"):
            fp.enroll({"a": fp.Face(rng.normal(size=shape), np.zeros(2), np.ones(shape[0]))})
    faces = crowd(rng, 12, 3)
    faces = replace(faces, weights=faces.weights / 256)
    recognizer = fp.build_recognizer(extractor=fp.features.Precomputed("mine"))
    roster = fp.calibrate(roster_of(fp.core.take(faces, np.s_[:, :2]), recognizer))
    assert next(fp.identify(roster, [fp.core.take(faces, (0, 2))])).threshold is not None
    with pytest.raises(ValueError, match="give faces"):
        list(fp.identify(roster, ["who.jpg"]))
    done = fp.evaluate_folder(roster, {"0": fp.core.take(faces, np.s_[:, 2])})
    assert len(fp.write_report(done, "report")["worst"]) == 11


def test_a_misfiled_face_is_reported_and_does_not_set_the_threshold(rng):
    features = rng.normal(size=(14, 1, 1, 256)) + 0.3 * rng.normal(size=(14, 4, 1, 256))
    features[0, 2], said = features[1, 3], []
    faces = fp.Face(features, np.zeros((14, 4, 2)), np.ones((14, 4, 1)))
    recognizer = fp.build_recognizer(extractor=fp.features.Precomputed("mine"))
    roster = roster_of(fp.core.take(faces, np.s_[:, :3]), recognizer)
    answers = fp.identify(
        fp.calibrate(roster, report=said.append), fp.core.take(faces, np.s_[2:, 3])
    )
    assert tuple(a.match for a in answers) == roster.names[2:]
    assert len(said) == 1 and said[0].startswith("0 and 1 look like one person")


def test_a_generator_may_reuse_its_array_and_results_are_known_by_their_files(here):
    def frames():
        for path in here.glob("people/bo/*"):
            buffer[:] = fp.read_image(path)
            yield buffer

    buffer = fp.read_image("who.jpg")
    roster = fp.enroll({"ada": fp.examine("people/ada"), "bo": frames()}).roster
    assert roster.view_counts() == {"ada": 3, "bo": 3}
    assert len(fp.evaluate_folder(roster, "people").enrolled_files) == 3
    with pytest.raises(ValueError, match="keeps the recognizer"):
        fp.enroll("people", into=roster, recognizer=fp.build_recognizer(locator=Given([])))


def test_a_gallery_stays_on_its_device(here):
    roster = fp.enroll_folder("people").roster
    changed = fp.remove_people(roster, "ada")
    leaves = jax.tree.leaves((changed.gallery, fp.core.take(roster.gallery.models, 0)))
    assert all(isinstance(leaf, jax.Array) for leaf in leaves)
    assert not any(np.any(leaf[1:]) for leaf in jax.tree.leaves(changed.gallery.models))
