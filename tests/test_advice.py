"""The pointer to the pretrained recognizer."""

import numpy as np
import pytest
from command_line import facepose

import facepose_jax as fp
from facepose_jax.cli.advice import advise_on_enrolment, advise_on_evaluation

OPTION = "--recognizer sface"


def roster_of(rng, noise, recognizer=None):
    shape = fp.default_recognizer().kind("linear").prior.mean(np.zeros(2)).shape

    def photos():
        features = rng.normal(size=shape) + noise * rng.normal(size=(4, *shape))
        return fp.Face(fp.core.maths.unit(features), np.zeros((4, 2)), np.ones((4, shape[0])))

    return fp.enroll({x: photos() for x in "abc"}, recognizer=recognizer, trust=True).roster


@pytest.mark.parametrize(("noise", "advised"), [(0.7, False), (5.0, True)])
def test_enrolment_advises_only_if_the_photos_would_not_be_named(rng, capsys, noise, advised):
    advise_on_enrolment(roster_of(rng, noise))
    assert (OPTION in capsys.readouterr().err) == advised


@pytest.mark.parametrize(
    ("unnamed", "photos", "own", "advised"),
    [(15, 20, False, True), (2, 20, False, False), (3, 3, False, False), (15, 20, True, False)],
)
def test_evaluation_advises_on_enough_failures_of_the_built_in_features(
    rng, capsys, unnamed, photos, own, advised
):
    recognizer = fp.build_recognizer(extractor=fp.features.Precomputed("own")) if own else None
    summary = {"match": {"no_name": {"errors": unnamed, "trials": photos}}}
    advise_on_evaluation(roster_of(rng, 1.0, recognizer), summary)
    said = capsys.readouterr().err
    assert (OPTION in said) == ("named 5 of 20" in said) == advised


@pytest.mark.slow
def test_both_commands_advise_on_hard_photos(data, tmp_path):
    for person in sorted((data / "cfp/Data/Images").iterdir())[:8]:
        for folder, names in ("people", ["frontal/01", "profile/01"]), ("later", ["profile/02"]):
            (own := tmp_path / folder / person.name).mkdir(parents=True)
            for index, name in enumerate(names):
                (own / f"{index}.jpg").symlink_to(person / f"{name}.jpg")
    gallery = tmp_path / "gallery"
    assert OPTION in facepose("enroll", gallery, tmp_path / "people").stderr
    done = facepose("evaluate", gallery, tmp_path / "later", "--report", tmp_path, "--json")
    assert OPTION in done.stderr and OPTION not in done.stdout
