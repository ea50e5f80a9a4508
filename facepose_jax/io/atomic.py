"""Writing a file all at once, for its owner alone, and taking turns at it."""

import glob
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from filelock import FileLock


def _writable_place(path: Path) -> Path:
    """`path` with links followed, if its folder exists."""
    path = path.resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {path.parent}")
    return path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write to, which then replaces `path` in one step. A failure changes nothing."""
    path = _writable_place(path)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.draft-") as folder:
        yield (draft := Path(folder) / path.name)
        draft.chmod(0o600)
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)


@contextmanager
def locked(path: str | PathLike[str]) -> Iterator[None]:
    """Take turns at changing a file with other processes, so that no update undoes another.

    Args:
        path: the file. Hold the lock from loading it to saving it.

    Yields:
        Nothing, once it is this process's turn.
    """
    path = _writable_place(Path(path))
    with FileLock(path.with_name(f".{path.name}.lock")):
        # A process that was killed leaves its draft, which may hold somebody since removed.
        for stale in path.parent.glob(f".{glob.escape(path.name)}.draft-{'?' * 8}"):
            shutil.rmtree(stale, ignore_errors=True)
        yield
