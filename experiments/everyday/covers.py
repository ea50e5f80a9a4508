"""Strangers who wear the same cover as somebody who is enrolled."""

from functools import partial
from typing import Any

import numpy as np
from PIL import Image

import facepose_jax as fp
from experiments import data
from experiments.benchmark import GABOR, Row, System
from experiments.everyday import disguises, lfw

_BARE = 19


def _accepted(bare: fp.Roster, covered: list[fp.Result]) -> np.ndarray:
    """With each covered person enrolled in turn, the share of the others who pass as them.

    The columns are `verify` beside bare-faced people, `identify` there, and `identify` alone.
    """
    shares = []
    for index, own in enumerate(covered):
        roster = fp.enroll({"covered": own}, into=bare, trust=True).roster
        alone, strangers = (
            fp.remove_people(roster, bare.names),
            covered[:index] + covered[index + 1 :],
        )
        answers = (
            fp.verify(roster, "covered", strangers),
            fp.identify(roster, strangers, top=1),
            fp.identify(alone, strangers),
        )
        shares.append([np.mean([r.match is not None for r in each]) for each in answers])
    return np.array(shares)


def _peers_share(covered: list[fp.Result], peer: Any) -> str:
    """Of the pairs of these strangers in which it finds both faces, those that it accepts."""
    embeddings = peer.embed(result.photo for result in covered)
    cosines = (embeddings @ embeddings.T)[np.triu_indices(len(covered), 1)]
    return f"{np.sum(cosines >= peer.threshold) / max(np.isfinite(cosines).sum(), 1):.2%}"


def _rows(title: str, photos: list[Image.Image], system: System) -> list[Row]:
    examine = partial(fp.examine, recognizer=system.recognizer)
    seen = [result for result in examine(photos) if result.location is not None]
    people = {str(i): r for i, r in enumerate(seen[:_BARE])}
    bare = fp.enroll(people, recognizer=system.recognizer, trust=True).roster
    results = []
    for disguise in disguises.TRAINED + disguises.UNSEEN:
        drawn = [disguise(disguises.Portrait(r.photo, r.location, i)) for i, r in enumerate(seen)]
        later = list(examine(drawn))
        # Only faces that are found count as trials, which makes the shares higher.
        covered = [result for result in later[_BARE:] if result.face is not None]
        own = [r.match == str(i) for i, r in enumerate(fp.identify(bare, later[:_BARE]))]
        figures = f"{len(covered)} of {len(later) - _BARE} found"
        if len(covered) > 1:
            shares = _accepted(bare, covered)
            figures += "; {:.2%}, {:.2%} and {:.2%}".format(*shares.mean(axis=0))
            figures += f"; worst person {shares.max():.0%}; own bare photo named {np.mean(own):.0%}"
        target = "<= 1%" if disguise in disguises.TRAINED else "<= 3%"
        what = f"{title}, {disguise.__name__}: strangers accepted"
        results.append(Row(what, target, figures, system.opencv(partial(_peers_share, covered))))
    return results


def rows(split: str, system: System = GABOR) -> list[Row]:
    london = [Image.open(data.london(x)[2]).reduce(2) for x in data.people("london", split)]
    news = list(map(lfw.central, lfw.open_set()[2][:60]))
    return _rows("London", london, system) + _rows("LFW", news, system)
