"""Finds a published network's file: in the user's folder, or else once from Hugging Face's hub."""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

MODELS_VARIABLE = "FACEPOSE_MODELS"


class Published(NamedTuple):
    """A file on the hub, pinned by its content.

    Attributes:
        repository: as "owner/name".
        name: the publisher's name for the file.
        sha256: in hexadecimal. A file with another is never used.
    """

    repository: str
    name: str
    sha256: str

    def matches(self, path: Path) -> bool:
        """Whether this is the very file."""
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256


def _from_hub(file: Published) -> Path:
    # Importing it takes a while, and most runs download nothing.
    import huggingface_hub

    cached = huggingface_hub.try_to_load_from_cache(file.repository, file.name)
    if isinstance(cached, str) and file.matches(Path(cached)):
        return Path(cached)
    # The files are public, so the user's token stays at home.
    fetched = huggingface_hub.hf_hub_download(
        file.repository, file.name, force_download=isinstance(cached, str), token=False
    )
    return Path(fetched)


def fetch(file: Published) -> Path:
    """The file's path, in the folder that `FACEPOSE_MODELS` names or else in the hub's cache.

    Only a file that is in neither is downloaded.

    Raises:
        OSError: saying which file to put where, if the download fails.
        ValueError: if the file is not the pinned one.
    """
    folder = os.environ.get(MODELS_VARIABLE)
    if not folder or not (path := Path(folder).expanduser() / file.name).exists():
        try:
            path = _from_hub(file)
        # The hub's errors, and those of its HTTP and storage clients, have no base in common.
        except Exception as error:
            place = folder or f"a folder, and set {MODELS_VARIABLE} to that folder"
            raise OSError(
                f"could not download {file.name} ({type(error).__name__}); get it from "
                f"https://huggingface.co/{file.repository} and put it in {place}"
            ) from error
    if not file.matches(path):
        raise ValueError(
            f"{path} is damaged or another file, since its SHA-256 is not {file.sha256}; "
            f"get {file.name} anew from https://huggingface.co/{file.repository}"
        )
    return path
