"""Finds the photos and videos in folders."""

import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from facepose_jax.io.video import is_video

_SUFFIXES = {
    ".avif", ".bmp", ".gif", ".heic", ".heif", ".hif", ".jfif", ".jp2", ".jpe",
    ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp",
}  # fmt: skip
# Besides dot files: what macOS, Synology and Windows leave in folders of photos.
_HIDDEN = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")


def canonical(name: str) -> str:
    """One spelling for a name, since systems differ in how they store accents."""
    return unicodedata.normalize("NFC", name)


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith(_HIDDEN))


def is_folder(path: object) -> bool:
    """Whether this is the path of a folder."""
    # Unlike `Path.is_dir`, this never raises, and does not take "" for the current folder.
    return isinstance(path, str | os.PathLike) and os.path.isdir(path)  # noqa: PTH112


def _is_photo(path: Path) -> bool:
    return (path.suffix.lower() in _SUFFIXES or is_video(path)) and not is_folder(path)


def photos_in(folder: Path, _above: frozenset[Path] = frozenset()) -> list[Path]:
    """The photos and videos at any depth, by suffix and sorted. Hidden files are passed over.

    A folder that cannot be listed stands for its photos, so that it is reported as unreadable.
    """
    if folder.resolve() in _above:
        return []
    try:
        entries = _visible(folder)
    except OSError:
        return [folder]
    photos = []
    for path in entries:
        if _is_photo(path):
            photos.append(path)
        elif is_folder(path):
            photos += photos_in(path, _above | {folder.resolve()})
    return photos


def expand(paths: Iterable[str]) -> list[str]:
    """Replace each folder by its photos, if it has any. Other paths stay as they were written."""
    expanded: list[str] = []
    for path in paths:
        photos = photos_in(Path(path)) if is_folder(path) else []
        expanded += map(str, photos) if photos else [path]
    return expanded


class People(NamedTuple):
    """A folder's people, the name for each of their photos, and the photos that lie loose."""

    names: list[str]
    name_of: dict[Path, str]
    loose: list[Path]


def people_in(folder: Path) -> People:
    """What a folder laid out as `<name>/<photos>` holds."""
    entries = _visible(folder)
    names = {path: canonical(path.name) for path in filter(is_folder, entries)}
    if not names:
        raise ValueError(f"{folder} has no folders in it; expected {folder}/<name>/<photos>")
    name_of = {photo: name for path, name in names.items() for photo in photos_in(path)}
    return People(sorted(set(names.values())), name_of, list(filter(_is_photo, entries)))
