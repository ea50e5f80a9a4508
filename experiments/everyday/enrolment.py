"""How many right everyday photos enrolment leaves out."""

from collections import Counter

import facepose_jax as fp
from experiments import data
from experiments.benchmark import GABOR, Row, System
from experiments.everyday import lfw


def _row(title: str, people: dict[str, list], system: System) -> Row:
    try:
        done = fp.enroll(people, recognizer=system.recognizer, report=lambda _: None)
    except fp.MissingPeopleError as error:
        done = error.enrolment
    counts = Counter(result.status for result in done.skipped)
    figures = (
        f"of {sum(map(len, people.values()))}: {counts['someone_else']} as somebody else's, "
        f"{counts['several_faces']} with several faces and {counts['no_face']} without one; "
        f"{len(done.doubted)} kept but doubted"
    )
    return Row(f"{title}: right photos left out", "", figures)


def rows(_: str, system: System = GABOR) -> list[Row]:
    many = {name: own for name, own in lfw.photos_by_name().items() if len(own) >= 6}
    cfp = {x.name: sorted(x.rglob("*.jpg")) for x in (data.root() / "cfp/Data/Images").iterdir()}
    folders = {
        "LFW, three whole photos a person": {name: own[:3] for name, own in many.items()},
        "LFW, six to ten whole photos": many,
        "CFP, ten frontal photos and four profiles": cfp,
    }
    return [_row(title, people, system) for title, people in folders.items()]
