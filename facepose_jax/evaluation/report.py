"""Writes an evaluation as JSON and as one self-contained page."""

import base64
import io
import json
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from facepose_jax import metrics
from facepose_jax.core.face import Face
from facepose_jax.evaluation.scoring import Evaluation
from facepose_jax.evaluation.summary import summarise
from facepose_jax.io.atomic import replacing
from facepose_jax.io.images import open_photo
from facepose_jax.io.video import is_video, read_frames
from facepose_jax.plots import plot_cmc, plot_det, plot_error_by_yaw
from facepose_jax.recognition.results import Result

_THUMBNAIL = 160
PAGE, FIGURES = "facepose-report.html", "facepose-report.json"


def _data_url(kind: str, content: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"


def _thumbnail(probe: Result) -> str | None:
    """The face with a margin, or the whole photo if none was found."""
    if probe.status == "unreadable" or isinstance(probe.photo, Face):
        return None
    if is_video(probe.photo):
        picture = next(islice(read_frames(probe.photo, mode="RGB"), probe.frame, None))
    else:
        picture = open_photo(probe.photo, mode="RGB")
    if probe.location is not None:
        centre, size = probe.location.placement.centre, probe.location.placement.size
        picture = picture.crop(tuple(np.concatenate([centre - size, centre + size]).tolist()))
    picture.thumbnail((_THUMBNAIL, _THUMBNAIL))
    picture.save(content := io.BytesIO(), "JPEG", quality=85)
    return _data_url("jpeg", content)


def _plots(done: Evaluation, summary: dict[str, Any]) -> dict[str, str]:
    # Importing Matplotlib takes half a second, which no other command should pay.
    from matplotlib.figure import Figure

    def blank() -> Any:
        return Figure((4.6, 3.4), layout="constrained").add_subplot()

    def drawn(axes: Any) -> str:
        axes.figure.savefig(content := io.BytesIO(), format="svg")
        return _data_url("svg+xml", content)

    by_yaw = summary["error_by_yaw"]
    rates = [metrics.Rate(b["errors"], b["trials"], b["interval"]) for b in by_yaw["bins"]]
    plots = {
        "cmc": plot_cmc({"": summary["cmc"]}, axes=blank()),
        "yaw": plot_error_by_yaw(rates, by_yaw["edges"], axes=blank()),
    }
    if summary["verification"]:
        plots["det"] = plot_det({"": metrics.error_curve(done.scores, done.truth)}, axes=blank())
    return {name: drawn(axes) for name, axes in plots.items()}


def write_report(done: Evaluation, folder: str | PathLike[str]) -> dict[str, Any]:
    """Write an evaluation as `facepose-report.html` and `facepose-report.json`.

    Args:
        done: from `evaluate_folder`.
        folder: where to write them. The page shows faces, so only the owner may read the files.

    Returns:
        The figures, as in the JSON.
    """
    from jinja2 import Environment, PackageLoader, StrictUndefined

    summary, folder = summarise(done), Path(folder)
    pages = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    page = pages.get_template("report.html").render(
        summary,
        plots=_plots(done, summary),
        thumbnails=[_thumbnail(done.probes[error["probe"]]) for error in summary["worst"]],
    )
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in (PAGE, page), (FIGURES, json.dumps(summary, allow_nan=False)):
        with replacing(folder / name) as draft:
            draft.write_text(text, encoding="utf-8", errors="backslashreplace")
    return summary
