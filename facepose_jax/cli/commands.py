"""The `facepose` command."""

import io
import json
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from facepose_jax.cli.advice import advise_on_enrolment, advise_on_evaluation
from facepose_jax.cli.annotate import save_drawings
from facepose_jax.cli.demo import run_demo
from facepose_jax.cli.options import (
    AsJson,
    Bgr,
    FalseAccepts,
    GalleryFile,
    Images,
    InputRange,
    MaxFaces,
    People,
    RecognizerName,
    SmallestFace,
)
from facepose_jax.cli.output import headline, identified, located, progress, say, show, verified
from facepose_jax.cli.parts import import_parts, named_recognizer
from facepose_jax.enrolment.enroll import MissingPeopleError, enroll
from facepose_jax.enrolment.updates import remove_people
from facepose_jax.evaluation.report import PAGE, write_report
from facepose_jax.evaluation.scoring import evaluate_folder
from facepose_jax.io.atomic import locked
from facepose_jax.io.folders import expand
from facepose_jax.io.images import write_image
from facepose_jax.io.saving import load, save
from facepose_jax.recognition.calibration import calibrate
from facepose_jax.recognition.defaults import default_recognizer
from facepose_jax.recognition.examine import examine
from facepose_jax.recognition.identify import identify, verify
from facepose_jax.recognition.matcher import UNCALIBRATED
from facepose_jax.recognition.recognizer import BUILT_IN_MODELS
from facepose_jax.recognition.results import Result
from facepose_jax.recognition.roster import Roster
from facepose_jax.recognition.synthesis import Side, synthesize

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@contextmanager
def _failures_reported() -> Iterator[None]:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot show must not stop the output.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: say(f"warning: {message}")
            yield
    except BrokenPipeError:
        raise
    except (OSError, ValueError) as error:
        say(f"error: {error}")
        raise typer.Exit(1) from error


def _exit_if_unreadable(results: Iterable[Result]) -> None:
    if sum(result.status == "unreadable" for result in results):
        raise typer.Exit(1)


@app.callback()
@_failures_reported()
def common(
    parts: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE.py",
            envvar="FACEPOSE_PARTS",
            exists=True,
            dir_okay=False,
            help="Python code to run first, which registers parts of your own.",
        ),
    ] = None,
) -> None:
    """Recognise faces across head pose, from frontal to full profile."""
    for path in parts or ():
        import_parts(path)


@app.command()
@_failures_reported()
def demo(
    out: Annotated[Path, typer.Option(help="A folder to write to.")] = Path("facepose-demo"),
) -> None:
    """Render people, enrol them, identify unseen views and draw the result."""
    say("Rendering and enrolling six heads; compiling takes most of the time.")
    tally = run_demo(out, progress=partial(progress, unit="head"))
    print(f"Of {tally.probes} unseen views, {tally.first} ranked the right head first.")
    print(f"{tally.named} were sure enough to be given its name. See {out / 'result.png'}")


@app.command()
@_failures_reported()
def locate(
    images: Images,
    as_json: AsJson = False,
    draw: Annotated[Path | None, typer.Option(help="A folder for pictures of the results.")] = None,
    max_faces: MaxFaces = 1,
    smallest_face: SmallestFace = None,
    recognizer_name: RecognizerName = None,
    input_range: InputRange = None,
    bgr: Bgr = False,
) -> None:
    """Find faces, their landmarks and their pose."""
    named = named_recognizer(recognizer_name, input_range=input_range, bgr=bgr)
    recognizer = named or default_recognizer()
    results = examine(
        progress(expand(images)),
        recognizer=recognizer,
        max_faces=max_faces,
        smallest_face=smallest_face,
    )
    if draw is not None:
        results = save_drawings(results, draw)
    _exit_if_unreadable(show(results, recognizer, located, as_json=as_json))


@app.command("enroll")
@_failures_reported()
def enroll_command(
    gallery: GalleryFile,
    folder: People,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="KIND",
            help=f"The person model: {', '.join(BUILT_IN_MODELS)}, mean for a network, or one of "
            "a saved recognizer's.",
            show_default="the gallery's, or the recognizer's best",
        ),
    ] = None,
    trust: Annotated[
        bool, typer.Option("--trust", help="Keep photos of several faces, or of somebody else.")
    ] = False,
    smallest_face: SmallestFace = None,
    recognizer_name: RecognizerName = None,
    input_range: InputRange = None,
    bgr: Bgr = False,
) -> None:
    """Create a gallery, or add people and photos to one."""
    with locked(gallery):
        old, missing = load(gallery, Roster) if gallery.exists() else None, None
        recognizer = named_recognizer(
            recognizer_name, model or (old.model if old else None), input_range=input_range, bgr=bgr
        )
        own = old.recognizer if old else recognizer
        if model not in (None, *BUILT_IN_MODELS, *(own.kinds if own else ())):
            raise typer.BadParameter(f"no model is named {model!r}", param_hint="--model")
        try:
            done = enroll(
                folder, into=old, model=model, recognizer=recognizer, trust=trust,
                smallest_face=smallest_face, progress=progress, report=say,
            )  # fmt: skip
        except MissingPeopleError as error:
            if error.enrolment is None:
                raise
            done, missing = error.enrolment, error
        if done.roster is not old:
            save(gallery, done.roster)
    changed = f" in place of {done.replaced} from changed files" if done.replaced else ""
    say(f"Enrolled {done.added} views{changed}; {gallery} holds {len(done.roster.names)} people.")
    if old and old.calibration and not done.roster.calibration:
        say("The calibration was for the old model; calibrate again.")
    if done.added:
        advise_on_enrolment(done.roster)
    if missing:
        raise missing
    _exit_if_unreadable(done.skipped)


@app.command("identify")
@_failures_reported()
def identify_command(
    gallery: GalleryFile,
    images: Images,
    top: Annotated[int, typer.Option(min=1, help="How many candidates to give.")] = 5,
    as_json: AsJson = False,
    false_accepts: FalseAccepts = None,
    max_faces: MaxFaces = 1,
    smallest_face: SmallestFace = None,
) -> None:
    """Name the people in photos."""
    results = identify(
        roster := load(gallery, Roster), progress(expand(images)), top=top,
        false_accepts=false_accepts, max_faces=max_faces, smallest_face=smallest_face,
    )  # fmt: skip
    _exit_if_unreadable(show(results, roster.recognizer, identified, as_json=as_json))


@app.command("verify")
@_failures_reported()
def verify_command(
    gallery: GalleryFile,
    name: Annotated[str, typer.Argument(help="The enrolled person whom the photos should show.")],
    images: Images,
    as_json: AsJson = False,
    false_accepts: FalseAccepts = None,
    max_faces: MaxFaces = 1,
    smallest_face: SmallestFace = None,
) -> None:
    """Say whether photos show one person."""
    results = verify(
        roster := load(gallery, Roster), name, progress(expand(images)),
        false_accepts=false_accepts, max_faces=max_faces, smallest_face=smallest_face,
    )  # fmt: skip
    _exit_if_unreadable(show(results, roster.recognizer, verified, as_json=as_json))


@app.command("calibrate")
@_failures_reported()
def calibrate_command(
    gallery: GalleryFile,
    folder: Annotated[
        Path | None,
        typer.Argument(
            help="Enrolled people or strangers, laid out as for enroll.",
            show_default="the enrolled views",
        ),
    ] = None,
    false_accepts: FalseAccepts = None,
    smallest_face: SmallestFace = None,
) -> None:
    """Fit a gallery's thresholds to your own photos, or save another false-accept rate."""
    with locked(gallery):
        roster = calibrate(
            load(gallery, Roster), folder, false_accepts=false_accepts,
            smallest_face=smallest_face, progress=progress, report=say,
        )  # fmt: skip
        save(gallery, roster)
    say(f"{gallery} is set to name {100 * roster.false_accepts:g}% of strangers' faces at most.")
    if roster.impostors is None:
        say(f"warning: {UNCALIBRATED}")


@app.command()
@_failures_reported()
def evaluate(
    gallery: GalleryFile,
    folder: People,
    report: Annotated[Path, typer.Option(help="A folder for the page and the JSON.")] = Path(),
    as_json: AsJson = False,
    false_accepts: FalseAccepts = None,
    smallest_face: SmallestFace = None,
) -> None:
    """Measure a gallery's errors on labelled photos, and write a report."""
    roster = load(gallery, Roster)
    report.mkdir(parents=True, exist_ok=True)
    done = evaluate_folder(
        roster, folder, false_accepts=false_accepts, smallest_face=smallest_face, progress=progress
    )
    unreadable = [probe for probe in done.probes if probe.status == "unreadable"]
    for result in unreadable + [Result(path, "loose") for path in done.loose]:
        say(result.complaint())
    if done.enrolled_files:
        say(f"Left out {len(done.enrolled_files)} files that are themselves enrolled.")
    summary = write_report(done, report)
    print(json.dumps(summary) if as_json else headline(summary))
    advise_on_evaluation(roster, summary)
    say(f"See {report / PAGE}")
    _exit_if_unreadable(unreadable)


@app.command("synthesize")
@_failures_reported()
def synthesize_command(
    image: Annotated[Path, typer.Argument(help="A frontal photo or a profile.")],
    out: Annotated[Path, typer.Option(help="The picture to write; its suffix gives the format.")],
    side: Annotated[
        Side | None,
        typer.Option(help="The edge that a synthesized profile looks to.", show_default="right"),
    ] = None,
) -> None:
    """Synthesize a profile from a frontal photo, or a frontal view from a profile."""
    if out.exists() and image.exists() and out.samefile(image):
        raise ValueError(f"{out} is the photo itself; choose another --out")
    done = synthesize(image, side=side)
    write_image(out, done.image)
    say(f"Wrote a {done.view} view to {out}")


@app.command("list")
@_failures_reported()
def list_people(gallery: GalleryFile, as_json: AsJson = False) -> None:
    """List a gallery's people and their numbers of views."""
    for name, views in sorted(load(gallery, Roster).view_counts().items()):
        print(json.dumps({"name": name, "views": views}) if as_json else f"{name}\t{views}")


@app.command()
@_failures_reported()
def remove(
    gallery: GalleryFile, names: Annotated[list[str], typer.Argument(metavar="NAME...")]
) -> None:
    """Erase people from a gallery."""
    with locked(gallery):
        roster = remove_people(load(gallery, Roster), names)
        save(gallery, roster)
    say(f"{gallery} holds {len(roster.names)} people.")
