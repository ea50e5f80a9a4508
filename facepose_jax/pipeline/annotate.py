"""Writes a picture of the faces found in each photo."""

from collections.abc import Iterable, Iterator
from itertools import count, groupby
from pathlib import Path

from facepose_jax.io.images import open_photo
from facepose_jax.pipeline.examine import Result
from facepose_jax.plots import draw_location


def save_drawings(results: Iterable[Result], folder: Path) -> Iterator[Result]:
    """Pass on the results for photo files, saving each readable photo with its faces drawn.

    A picture is named after its photo, with a number if need be: no file is ever overwritten.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for photo, group in groupby(results, lambda result: str(result.photo)):
        faces = list(group)
        if faces[0].status != "unreadable":
            picture = open_photo(photo, mode="RGB")
            for face in faces:
                picture = (
                    picture if face.location is None else draw_location(picture, face.location)
                )
            names = (f"{Path(photo).stem}{f'-{n}' if n > 1 else ''}.png" for n in count(1))
            picture.save(next(folder / name for name in names if not (folder / name).exists()))
        yield from faces
