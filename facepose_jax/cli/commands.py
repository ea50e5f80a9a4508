"""The `facepose` command."""

import io
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from facepose_jax.cli.output import headline, mention, progress, say, show
from facepose_jax.io.folders import expand
from facepose_jax.io.images import write_image
from facepose_jax.pipeline.annotate import save_drawings
from facepose_jax.pipeline.demo import run_demo
from facepose_jax.pipeline.enrolment import enroll_folder
from facepose_jax.pipeline.evaluation import evaluate_folder
from facepose_jax.pipeline.examine import MOST_FACES, examine
from facepose_jax.pipeline.files import default_recognizer, load, lock, save
from facepose_jax.pipeline.identify import identify
from facepose_jax.pipeline.recognizer import ModelName, Roster
from facepose_jax.pipeline.report import PAGE, write_report
from facepose_jax.pipeline.roster_updates import remove_people
from facepose_jax.pipeline.synthesis import Side, synthesize

app = typer.Typer(
    help="Recognise faces across head pose, from frontal to full profile.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

GalleryFile = Annotated[Path, typer.Argument(help="The gallery's file.")]
Images = Annotated[
    list[str], typer.Argument(metavar="IMAGE...", help="Photos, videos, or folders of them.")
]
People = Annotated[Path, typer.Argument(help="Laid out as FOLDER/<name>/<photos or videos>.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
MaxFaces = Annotated[
    int, typer.Option(min=1, max=MOST_FACES, help="The most faces to take from a photo.")
]
SmallestFace = Annotated[
    float | None,
    typer.Option(
        min=15,
        help="The narrowest face to look for, in pixels.",
        show_default="a tenth of the shorter side",
    ),
]


@contextmanager
def _failures_reported() -> Iterator[None]:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot show must not stop the output.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    except BrokenPipeError:
        raise
    except (OSError, ValueError) as error:
        say(f"error: {error}")
        raise typer.Exit(1) from error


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
) -> None:
    """Find faces, their landmarks and their pose."""
    results = examine(progress(expand(images)), max_faces=max_faces, smallest_face=smallest_face)
    if draw is not None:
        results = save_drawings(results, draw)
    if not show(results, default_recognizer().graph.shape.names, named=False, as_json=as_json):
        raise typer.Exit(1)


@app.command()
@_failures_reported()
def enroll(
    gallery: GalleryFile,
    folder: People,
    model: Annotated[
        ModelName | None,
        typer.Option(help="The kind of person model.", show_default="the gallery's, or piecewise"),
    ] = None,
    smallest_face: SmallestFace = None,
) -> None:
    """Create a gallery, or add people and photos to one."""
    with lock(gallery):
        old = load(gallery, Roster) if gallery.exists() else None
        done = enroll_folder(
            folder, into=old, model=model, smallest_face=smallest_face, progress=progress
        )
        if done.roster is not old:
            save(gallery, done.roster)
    mention(done.skipped, done.loose)
    changed = f" in place of {done.replaced} from changed files" if done.replaced else ""
    say(f"Enrolled {done.added} views{changed}; {gallery} holds {len(done.roster.names)} people.")
    if done.missing:
        say(f"error: no usable photo of {', '.join(done.missing)}; the others are enrolled")
    if done.missing or any(result.status == "unreadable" for result in done.skipped):
        raise typer.Exit(1)


@app.command("identify")
@_failures_reported()
def identify_command(
    gallery: GalleryFile,
    images: Images,
    top: Annotated[int, typer.Option(min=1, help="How many candidates to give.")] = 5,
    as_json: AsJson = False,
    max_faces: MaxFaces = 1,
    smallest_face: SmallestFace = None,
) -> None:
    """Name the people in photos."""
    roster, photos = load(gallery, Roster), progress(expand(images))
    results = identify(roster, photos, top=top, max_faces=max_faces, smallest_face=smallest_face)
    if not show(results, roster.recognizer.graph.shape.names, named=True, as_json=as_json):
        raise typer.Exit(1)


@app.command()
@_failures_reported()
def evaluate(
    gallery: GalleryFile,
    folder: People,
    report: Annotated[Path, typer.Option(help="A folder for the page and the JSON.")] = Path(),
    as_json: AsJson = False,
    smallest_face: SmallestFace = None,
) -> None:
    """Measure a gallery's errors on labelled photos, and write a report."""
    roster = load(gallery, Roster)
    report.mkdir(parents=True, exist_ok=True)
    done = evaluate_folder(roster, folder, smallest_face=smallest_face, progress=progress)
    unreadable = [probe for probe in done.probes if probe.status == "unreadable"]
    mention(unreadable, done.loose)
    if done.enrolled_files:
        say(f"Left out {len(done.enrolled_files)} files that are themselves enrolled.")
    summary = write_report(done, report)
    print(json.dumps(summary) if as_json else headline(summary))
    say(f"See {report / PAGE}")
    if unreadable:
        raise typer.Exit(1)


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
    with lock(gallery):
        roster = remove_people(load(gallery, Roster), names)
        save(gallery, roster)
    say(f"{gallery} holds {len(roster.names)} people.")
