"""Finds the photos in folders."""

import unicodedata
from collections.abc import Iterable
from pathlib import Path

_SUFFIXES = {
    ".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg",
    ".pbm", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp",
}  # fmt: skip


def canonical(name: str) -> str:
    """One spelling for a name, since systems differ in how they store accents."""
    return unicodedata.normalize("NFC", name)


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))


def photos_in(folder: Path, _above: frozenset[Path] = frozenset()) -> list[Path]:
    """The photos at any depth, by suffix and in sorted order. Hidden files are passed over."""
    if folder.resolve() in _above:
        return []
    photos = []
    for path in _visible(folder):
        if path.is_dir():
            photos += photos_in(path, _above | {folder.resolve()})
        elif path.suffix.lower() in _SUFFIXES:
            photos.append(path)
    return photos


def expand(paths: Iterable[str]) -> list[str]:
    """Replace each folder by its photos. Other paths stay as they were written."""
    return [
        str(photo)
        for path in paths
        for photo in (photos_in(Path(path)) if Path(path).is_dir() else [path])
    ]


def people_in(folder: Path) -> dict[str, list[Path]]:
    """The photos of each person in a folder laid out as `<name>/<photos>`."""
    people: dict[str, list[Path]] = {}
    for path in filter(Path.is_dir, _visible(folder)):
        people.setdefault(canonical(path.name), []).extend(photos_in(path))
    if not people:
        raise ValueError(f"{folder} has no folders in it; expected {folder}/<name>/<photos>")
    return people
