"""Face recognition across head pose, from frontal to full profile, in JAX.

The names here cover the way from a photo to a name. The subpackages hold the parts.
"""

from facepose_jax import (
    core,
    detection,
    features,
    gabor,
    gallery,
    graph,
    hmm,
    implicit,
    metrics,
    networks,
    plots,
    profile,
    synthetic,
)
from facepose_jax.core import Face, Placement
from facepose_jax.decisions import Impostors
from facepose_jax.enrolment.enroll import Enrolment, MissingPeopleError, enroll, enroll_folder
from facepose_jax.enrolment.updates import remove_people
from facepose_jax.evaluation.report import write_report
from facepose_jax.evaluation.scoring import Evaluation, evaluate_folder
from facepose_jax.features import describe
from facepose_jax.graph import Location, from_landmarks, locate, locate_faces, locate_in_box, track
from facepose_jax.io.atomic import locked
from facepose_jax.io.images import read_image
from facepose_jax.io.registry import UnregisteredPartError, register
from facepose_jax.io.saving import load, load_sharded, save
from facepose_jax.recognition.calibration import calibrate
from facepose_jax.recognition.defaults import (
    build_recognizer,
    default_head_model,
    default_recognizer,
)
from facepose_jax.recognition.examine import examine
from facepose_jax.recognition.identify import identify, verify
from facepose_jax.recognition.recognizer import Recognizer, with_shared_space
from facepose_jax.recognition.results import Candidate, Result
from facepose_jax.recognition.roster import Roster
from facepose_jax.recognition.synthesis import Synthesis, synthesize

__all__ = [
    "Candidate",
    "Enrolment",
    "Evaluation",
    "Face",
    "Impostors",
    "Location",
    "MissingPeopleError",
    "Placement",
    "Recognizer",
    "Result",
    "Roster",
    "Synthesis",
    "UnregisteredPartError",
    "build_recognizer",
    "calibrate",
    "core",
    "default_head_model",
    "default_recognizer",
    "describe",
    "detection",
    "enroll",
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
    "networks",
    "plots",
    "profile",
    "read_image",
    "register",
    "remove_people",
    "save",
    "synthesize",
    "synthetic",
    "track",
    "verify",
    "with_shared_space",
    "write_report",
]
