"""Enrolment's checks: what they refuse of clean folders, and of those with a wrong photo each."""

import numpy as np

import facepose_jax as fp
from experiments.benchmark import Row
from experiments.safety.sets import Labelled, examined, london, new_views, orl, pointing
from facepose_jax.pipeline.examine import labelled_views
from facepose_jax.pipeline.roster_updates import empty_roster
from facepose_jax.pipeline.screening import Screened, screen


def _screened(photos: Labelled) -> Screened:
    views = new_views(examined(photos))
    return screen(empty_roster(fp.default_recognizer(), "piecewise", views[0]), views)


def _row(title: str, photos: Labelled) -> Row:
    """Half the people are enrolled, each with one more photo: of somebody from the other half."""
    rng, names = np.random.default_rng(0), sorted({name for name, _ in photos})
    clean = _screened(photos)
    name_of = {path: name for name, path in photos}
    alone = labelled_views(name_of, fp.default_recognizer(), None, iter, alone=True)
    crowded = sum(result.status == "several_faces" for _, result in alone)
    caught = doubted = planted = 0
    for _ in range(max(1, 200 // len(names))):
        chosen = rng.permutation(names)[: len(names) // 2].tolist()
        others = [path for name, path in photos if name not in chosen]
        wrong = [others[index] for index in rng.choice(len(others), len(chosen), replace=False)]
        mixed = [photo for photo in photos if photo[0] in chosen] + list(
            zip(chosen, wrong, strict=True)
        )
        done = _screened([mixed[index] for index in rng.permutation(len(mixed))])
        caught += sum(view.result.photo in wrong for view in done.refused)
        doubted += sum(view.result.photo in wrong for view in done.doubts)
        planted += len(wrong)
    figures = (
        f"of {len(photos)} right photos {crowded} crowded, {len(clean.refused)} refused and "
        f"{len(clean.doubts)} doubted; "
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
