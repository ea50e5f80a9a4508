"""Writes a picture of the faces found in each photo, and a video of those in each video."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import count, groupby
from pathlib import Path

from PIL import Image

from facepose_jax.io.images import open_photo
from facepose_jax.io.video import frame_rate, read_frames, video_writer
from facepose_jax.plots import draw_location
from facepose_jax.recognition.results import Result


def _unused_name(folder: Path, source: str, suffix: str) -> Path:
    names = (f"{Path(source).stem}{f'-{n}' if n > 1 else ''}{suffix}" for n in count(1))
    return next(folder / name for name in names if not (folder / name).exists())


def _drawn(picture: Image.Image, faces: list[Result]) -> Image.Image:
    for face in faces:
        picture = picture if face.location is None else draw_location(picture, face.location)
    return picture


def save_drawings(results: Iterable[Result], folder: Path) -> Iterator[Result]:
    """Pass on the results for files, saving each readable one with its faces drawn.

    A drawing is named after its file, with a number if need be: no file is ever overwritten.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as video:
        for (path, frame), group in groupby(results, lambda r: (str(r.photo), r.frame)):
            faces = list(group)
            if not frame:
                video.close()
            if faces[0].status == "unreadable":
                pass
            elif frame is None:
                _drawn(open_photo(path, mode="RGB"), faces).save(_unused_name(folder, path, ".png"))
            else:
                if frame == 0:
                    frames, target = (
                        read_frames(path, mode="RGB"),
                        _unused_name(folder, path, ".mp4"),
                    )
                    write = video.enter_context(video_writer(target, frame_rate(path)))
                write(_drawn(next(frames), faces))
            yield from faces
