"""Points to the pretrained recognizer where the built-in one names few of a user's photos."""

from typing import Any

import numpy as np

from facepose_jax.cli.output import say
from facepose_jax.decisions.impostors import AIM
from facepose_jax.enrolment.consistency import genuine_z_scores
from facepose_jax.features import Describer
from facepose_jax.profile import ProfileDescriber
from facepose_jax.recognition.roster import Roster

_FEW, _FEWEST_PHOTOS = 2 / 3, 6


def _is_built_in(roster: Roster) -> bool:
    return isinstance(roster.recognizer.describer, Describer | ProfileDescriber)


def _advise(named: int, photos: int, finding: str) -> None:
    if photos >= _FEWEST_PHOTOS and named < _FEW * photos:
        say(
            f"note: the built-in features {finding.format(named, photos)}. A pretrained network "
            "names far more everyday photos: enrol into a new gallery with `--recognizer sface`, "
            "which downloads 10 MB once."
        )


def advise_on_enrolment(roster: Roster) -> None:
    """Judge by whether enrolled photos would be named from their person's others."""
    if _is_built_in(roster) and (impostors := roster.impostors) is not None:
        own, _ = genuine_z_scores(roster, list(range(len(roster.names))))
        needed = impostors.reached_by(AIM * roster.false_accepts / len(roster.names))
        finding = "would name about {} of {} enrolled photos from their person's other photos"
        _advise(int(np.sum(own >= needed)), len(own), finding)


def advise_on_evaluation(roster: Roster, summary: dict[str, Any]) -> None:
    """Judge by how many photos of enrolled people got no name."""
    if _is_built_in(roster):
        missed = summary["match"]["no_name"]
        _advise(missed["trials"] - missed["errors"], missed["trials"], "named {} of {} photos")
