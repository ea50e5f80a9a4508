"""Writing a file all at once, for its owner alone."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def writable_place(path: Path) -> Path:
    """`path` with links followed, if its folder exists."""
    path = path.resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {path.parent}")
    return path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write to, which then replaces `path` in one step. A failure changes nothing."""
    path = writable_place(path)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".facepose-") as folder:
        yield (draft := Path(folder) / path.name)
        draft.chmod(0o600)
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
