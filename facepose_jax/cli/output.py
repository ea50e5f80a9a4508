"""Results as lines of JSON or text."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from tqdm import tqdm

from facepose_jax.recognition.matcher import UNCALIBRATED
from facepose_jax.recognition.recognizer import Recognizer
from facepose_jax.recognition.results import Result

T = TypeVar("T")
# A command's own keys of the JSON, and its words for people.
Answer = tuple[dict[str, Any], str]


def progress(items: Sequence[T], unit: str = "photo") -> Iterable[T]:
    """A progress bar on standard error, if that is a terminal."""
    return tqdm(items, unit=unit, disable=None, leave=False)


def say(message: str) -> None:
    """A message for the user, on standard error."""
    tqdm.write(message, file=sys.stderr)


def _rounded(values: Any, digits: int) -> Any:
    return np.round(np.asarray(values, float), digits).tolist()


def _record(result: Result, nodes: Sequence[str]) -> dict[str, Any]:
    """The keys of `--json` that all commands share."""
    line: dict[str, Any] = {"image": str(result.photo), "status": result.status}
    if result.frame is not None:
        line["frame"] = result.frame
    if result.error is not None:
        line["error"] = result.error
    if (location := result.location) is not None:
        line["confidence"] = _rounded(location.confidence, 4)
        line["box"] = _rounded(location.box, 2)
        line |= zip(("yaw", "pitch", "roll"), _rounded(np.degrees(location.pose), 2), strict=True)
        line["landmarks"] = dict(zip(nodes, _rounded(location.landmarks, 2), strict=True))
        line["hidden"] = [nodes[i] for i in np.flatnonzero(location.hidden).tolist()]
        line["covered"] = [nodes[i] for i in np.flatnonzero(location.covered).tolist()]
    if result.threshold is not None:
        line["threshold"] = round(result.threshold, 4)
    if result.reason is not None:
        line["reason"] = result.reason
    return line


def located(result: Result) -> Answer:
    """What `locate` says."""
    if result.location is None:
        return {}, ""
    pose = "yaw {:.0f}, pitch {:.0f}, roll {:.0f}".format(*np.degrees(result.location.pose))
    return {}, pose + ", box {:.0f} {:.0f} {:.0f} {:.0f}".format(*result.location.box)


def _why(result: Result) -> str:
    # That a gallery is not calibrated is said once, as a warning.
    return "" if result.reason in (None, UNCALIBRATED) else f"; {result.reason}"


def identified(result: Result) -> Answer:
    """What `identify` says."""
    candidates = [{"name": c.name, "score": round(c.score, 4)} for c in result.candidates]
    ranking = ", ".join(f"{c.name} {c.score:.2f}" for c in result.candidates)
    words = f"{result.match or 'unknown'} ({ranking or 'nobody is enrolled'})"
    words += _why(result)
    return {"match": result.match, "candidates": candidates}, words


def verified(result: Result) -> Answer:
    """What `verify` says."""
    if not result.candidates:
        return {"accepted": False, "score": None}, ""
    accepted, score = result.match is not None, result.candidates[0].score
    needed = "no threshold" if result.threshold is None else f"threshold {result.threshold:.2f}"
    words = f"{'yes' if accepted else 'no'} (score {score:.2f}, {needed})"
    words += _why(result)
    return {"accepted": accepted, "score": round(score, 4)}, words


def show(
    results: Iterable[Result],
    recognizer: Recognizer,
    answer: Callable[[Result], Answer],
    *,
    as_json: bool,
) -> Iterator[Result]:
    """Pass on the results, printing a line for each."""
    for result in results:
        keys, words = answer(result)
        if as_json:
            tqdm.write(json.dumps(_record(result, recognizer.graph.shape.names) | keys))
        else:
            tqdm.write(f"{result.source}: {words}" if result.status == "ok" else result.complaint())
        yield result


def headline(summary: dict[str, Any]) -> str:
    """An evaluation's main figures as lines for people."""

    def counted(rate: dict[str, Any]) -> str:
        spread = ", 95% interval {:.1%} to {:.1%}".format(*i) if (i := rate["interval"]) else ""
        return "{rate:.1%} ({errors} of {trials}{spread})".format(**rate, spread=spread)

    lines = ["Probes: {probes}, of which {no_face} without a face".format(**summary)]
    lines += [f"Rank-{rate['rank']} error: {counted(rate)}" for rate in summary["rank_errors"]]
    if verification := summary["verification"]:
        for point in verification["frr_at_far"]:
            unresolved = f"not resolved by {point['impostors']} impostor pairs"
            figure = counted(point["frr"]) if point["resolved"] else unresolved
            lines.append(f"FRR at FAR {100 * point['far_asked']:g}%: {figure}")
        lines.append(f"Equal error rate: {verification['equal_error_rate']['rate']:.1%}")
    return "\n".join(lines)
