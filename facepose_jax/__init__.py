"""Face recognition across head pose, from frontal to full profile, in JAX.

The names here cover the way from a photo to a name. The subpackages hold the parts.
"""

from facepose_jax import (
    core,
    features,
    gabor,
    gallery,
    graph,
    hmm,
    implicit,
    metrics,
    plots,
    profile,
    synthetic,
)
from facepose_jax.core import Face, Placement
from facepose_jax.features import describe
from facepose_jax.graph import Location, from_landmarks, locate, locate_faces, locate_in_box, track
from facepose_jax.io.atomic import locked
from facepose_jax.io.images import read_image
from facepose_jax.pipeline.calibration import calibrate
from facepose_jax.pipeline.enrolment import Enrolment, MissingPeopleError, enroll_folder
from facepose_jax.pipeline.evaluation import Evaluation, evaluate_folder
from facepose_jax.pipeline.examine import examine
from facepose_jax.pipeline.files import (
    default_head_model,
    default_recognizer,
    load,
    load_sharded,
    save,
)
from facepose_jax.pipeline.identify import identify, verify
from facepose_jax.pipeline.recognizer import Recognizer, Roster
from facepose_jax.pipeline.report import write_report
from facepose_jax.pipeline.results import Result
from facepose_jax.pipeline.roster_updates import remove_people
from facepose_jax.pipeline.synthesis import synthesize

__all__ = [
    "Enrolment",
    "Evaluation",
    "Face",
    "Location",
    "MissingPeopleError",
    "Placement",
    "Recognizer",
    "Result",
    "Roster",
    "calibrate",
    "core",
    "default_head_model",
    "default_recognizer",
    "describe",
    "enroll_folder",
    "evaluate_folder",
    "examine",
    "features",
    "from_landmarks",
    "gabor",
    "gallery",
    "graph",
    "hmm",
    "identify",
    "implicit",
    "load",
    "load_sharded",
    "locate",
    "locate_faces",
    "locate_in_box",
    "locked",
    "metrics",
    "plots",
    "profile",
    "read_image",
    "remove_people",
    "save",
    "synthesize",
    "synthetic",
    "track",
    "verify",
    "write_report",
]
