"""Enrolment's checks: what they refuse of clean folders, and of those with a wrong photo each."""

import numpy as np

import facepose_jax as fp
from experiments.benchmark import Row
from experiments.safety.sets import Labelled, by_name, examined, london, orl, pointing


def _enrolled(people: dict) -> fp.Enrolment:
    try:
        return fp.enroll(people, report=lambda _: None)
    except fp.MissingPeopleError as error:
        return error.enrolment


def _refused(done: fp.Enrolment) -> list[fp.Result]:
    return [result for result in done.skipped if result.status == "someone_else"]


def _row(title: str, photos: Labelled) -> Row:
    """Half the people are enrolled, each with one more photo: of somebody from the other half."""
    rng, names = np.random.default_rng(0), sorted({name for name, _ in photos})
    clean = _enrolled({name: [path for own, path in photos if own == name] for name in names})
    crowded = sum(result.status == "several_faces" for result in clean.skipped)
    caught = doubted = planted = 0
    for _ in range(max(1, 200 // len(names))):
        chosen = rng.permutation(names)[: len(names) // 2].tolist()
        others = [path for name, path in photos if name not in chosen]
        wrong = [others[index] for index in rng.choice(len(others), len(chosen), replace=False)]
        mixed = [photo for photo in photos if photo[0] in chosen] + list(
            zip(chosen, wrong, strict=True)
        )
        done = _enrolled(by_name(examined([mixed[i] for i in rng.permutation(len(mixed))])))
        caught += sum(result.photo in wrong for result in _refused(done))
        doubted += sum(result.photo in wrong for result in done.doubted)
        planted += len(wrong)
    figures = (
        f"of {len(photos)} right photos {crowded} crowded, {len(_refused(clean))} refused and "
        f"{len(clean.doubted)} doubted; "
        f"of {planted} wrong ones {caught} refused and {doubted} doubted"
    )
    return Row(title, "", figures)


def rows(split: str) -> list[Row]:
    sets = {
        "Pointing'04, both series": pointing(split, 1) + pointing(split, 2),
        "Pointing'04, three photos": pointing(split, 1, [-45, 0, 45]),
        "London, five views": london(split, range(5)),
        "London, two frontal photos": london(split, [2, 7]),
    }
    if split == "test":
        sets["ORL"] = orl(range(1, 11))
    return [_row(*both) for both in sets.items()]
