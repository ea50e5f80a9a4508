"""Video files to upright frames, and pictures to a video, through PyAV."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeGuard

import numpy as np
from PIL import Image

from facepose_jax.io.images import MOST_PIXELS, UnreadablePhotoError

_SUFFIXES = {
    ".3gp", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts",
    ".ogv", ".webm", ".wmv",
}  # fmt: skip
# FFmpeg goes by content, and would follow a playlist to other files and hosts.
_CONTAINERS = "asf,avi,flv,matroska,mov,mpeg,mpegts,ogg"


def is_video(source: object) -> TypeGuard[str | PathLike[str]]:
    """Whether `source` is a path with the suffix of a video."""
    return isinstance(source, str | PathLike) and Path(source).suffix.lower() in _SUFFIXES


def _av() -> Any:
    try:
        import av
    except ImportError as error:
        raise UnreadablePhotoError('videos need `pip install "facepose-jax[video]"`') from error
    return av


@contextmanager
def _video_stream(path: str | PathLike[str]) -> Iterator[Any]:
    av = _av()
    options = {"format_whitelist": _CONTAINERS, "max_pixels": str(MOST_PIXELS)}
    try:
        if not Path(path).stat().st_size:
            raise UnreadablePhotoError("the file is empty")
        # Given a name rather than a file, FFmpeg would take "a:b.mp4" for a URL.
        with (
            Path(path).open("rb") as file,
            av.open(file, options=options) as container,
        ):
            if (stream := container.streams.best("video")) is None:
                raise UnreadablePhotoError("the file has no picture")
            yield stream
    except av.FFmpegError as error:
        raise UnreadablePhotoError(f"not a video, or damaged: {error.strerror}") from error
    except OSError as error:
        raise UnreadablePhotoError(str(error)) from error


def _as_shown(frame: Any, aspect: Any, mode: str) -> Image.Image:
    """Make the pixels square, then turn and flip them as a player does."""
    width = max(1, round(frame.width * (aspect or 1)))
    if width * frame.height > MOST_PIXELS:
        raise UnreadablePhotoError(f"its frames are over the limit of {MOST_PIXELS:,} pixels")
    pixels = frame.to_ndarray(width=width, format="gray" if mode == "L" else "rgb24")
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
        # A pixel (p, q) is shown at (a p + c q, b p + d q).
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
        if abs(b) > abs(a):
            pixels, a, d = pixels.swapaxes(0, 1), c, b
        pixels = pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
    return Image.fromarray(pixels)


def read_frames(
    path: str | PathLike[str], *, mode: Literal["L", "RGB"] = "L"
) -> Iterator[Image.Image]:
    """A video's frames, upright and one at a time, gray by default.

    Raises:
        UnreadablePhotoError: with the cause, after the frames that could be read.
    """
    with _video_stream(path) as stream:
        frame = None
        for frame in stream.container.decode(stream):
            yield _as_shown(frame, stream.sample_aspect_ratio, mode)
        if frame is None:
            raise UnreadablePhotoError("the video has no frames")


def frame_rate(path: str | PathLike[str]) -> Fraction:
    """A video's mean number of frames a second."""
    with _video_stream(path) as stream:
        rate = stream.average_rate or stream.guessed_rate or 25
        return Fraction(rate.numerator, rate.denominator).limit_denominator(1001)


@contextmanager
def video_writer(path: Path, rate: Fraction) -> Iterator[Callable[[Image.Image], None]]:
    """A function that adds a picture to an H.264 video. The first one sets its size."""
    av = _av()
    with ExitStack() as stack:
        container = stack.enter_context(av.open(stack.enter_context(path.open("wb")), "w", "mp4"))
        stream = container.add_stream("libx264", rate, {"preset": "veryfast"})

        def write(picture: Image.Image) -> None:
            if not stream.cctx.is_open:
                # Players expect colour at half resolution, which needs even sides.
                stream.cctx.width, stream.cctx.height = (n + n % 2 for n in picture.size)
            container.mux(stream.encode(av.VideoFrame.from_image(picture)))

        yield write
        container.mux(stream.encode())
