"""Results as lines of JSON or text."""

import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from tqdm import tqdm

from facepose_jax.pipeline.results import Result

T = TypeVar("T")


def progress(items: Sequence[T], unit: str = "photo") -> Iterable[T]:
    """A progress bar on standard error, if that is a terminal."""
    return tqdm(items, unit=unit, disable=None, leave=False)


def say(message: str) -> None:
    """A message for the user, on standard error."""
    tqdm.write(message, file=sys.stderr)


def _rounded(values: Any, digits: int) -> Any:
    return np.round(np.asarray(values, float), digits).tolist()


def record(result: Result, nodes: Sequence[str], *, named: bool) -> dict[str, Any]:
    """The keys of `--json`. `named` adds those of `identify`."""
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
    if named:
        line["match"] = result.match
        line["candidates"] = [
            {"name": c.name, "score": round(c.score, 4)} for c in result.candidates
        ]
    return line


def as_text(line: dict[str, Any]) -> str:
    """A record as one line for people."""
    source = line["image"] + (f", frame {line['frame']}" if "frame" in line else "")
    if line["status"] == "unreadable":
        return f"{source}: unreadable ({line['error']})"
    if line["status"] == "no_face":
        return f"{source}: no face"
    if "match" in line:
        ranking = ", ".join("{name} {score:.2f}".format(**c) for c in line["candidates"])
        return f"{source}: {line['match'] or 'unknown'} ({ranking or 'nobody is enrolled'})"
    box = " ".join(f"{edge:.0f}" for edge in line["box"])
    return source + ": yaw {yaw:.0f}, pitch {pitch:.0f}, roll {roll:.0f}, box ".format(**line) + box


def show(results: Iterable[Result], nodes: Sequence[str], *, named: bool, as_json: bool) -> bool:
    """Print a line for each result, and return whether every photo could be read."""
    readable = True
    for result in results:
        line = record(result, nodes, named=named)
        tqdm.write(json.dumps(line) if as_json else as_text(line))
        readable &= result.status != "unreadable"
    return readable


def mention(failures: Iterable[Result], loose: Iterable[Path]) -> None:
    """Say which of a folder's files were of no use."""
    for result in failures:
        say(as_text(record(result, (), named=False)))
    for path in loose:
        say(f"{path}: left out, since it is in no person's folder")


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
