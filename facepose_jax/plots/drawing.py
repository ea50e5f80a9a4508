"""Draws a located graph on its photo, and lays pictures out on a sheet."""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from facepose_jax.core.placement import flatten
from facepose_jax.core.rotations import pose_to_rotation
from facepose_jax.graph import Location

_AXIS_COLOURS = ("#ff5544", "#44dd55", "#4488ff")
_CAPTION_HEIGHT = 22


def _edges(points: np.ndarray) -> np.ndarray:
    """The Gabriel graph's edges: pairs whose diametral circle holds no other point. None cross."""
    squares = np.sum((points[:, None] - points[None]) ** 2, axis=-1)
    blocked = (squares[:, None] + squares[None] < squares[..., None]).any(axis=-1)
    return points[np.argwhere(np.triu(~blocked, 1))]


def draw_location(photo: Image.Image, location: Location, *, zoom: int = 1) -> Image.Image:
    """Draw a face's box, the graph of its visible landmarks, and its pose axes, with Pillow.

    The axes point to the person's left (red), up (green) and along the nose (blue).

    Args:
        photo: the image that the face was located in, with any EXIF orientation already applied.
        location: one face, in the photo's pixels.
        zoom: enlarge the photo by this factor before drawing.

    Returns:
        An RGB copy of the photo with the drawing.
    """
    picture = photo.convert("RGB").resize((zoom * photo.width, zoom * photo.height))
    pen, size = ImageDraw.Draw(picture), zoom * float(location.placement.size)
    box, points = (zoom * (np.asarray(x) + 0.5) - 0.5 for x in (location.box, location.landmarks))
    points = points[~np.asarray(location.hidden)]
    width = max(1, round(size / 90))
    pen.rectangle(box.tolist(), outline="white", width=width)
    for edge in _edges(points).tolist():
        pen.line([tuple(end) for end in edge], fill="#c8b830", width=max(1, width // 2))
    for point in points.tolist():
        pen.circle(point, 1.3 * width, fill="#ffee33")
    origin = box[:2]
    tips = origin + 0.3 * size * np.asarray(flatten(pose_to_rotation(location.pose), jnp.eye(3)))
    for tip, colour in zip(tips.tolist(), _AXIS_COLOURS, strict=True):
        pen.line([*origin.tolist(), *tip], fill=colour, width=2 * width)
    return picture


def contact_sheet(tiles: Sequence[tuple[Image.Image, str]], *, columns: int) -> Image.Image:
    """Pictures in rows, each above its caption."""
    width = max(picture.width for picture, _ in tiles)
    height = max(picture.height for picture, _ in tiles) + _CAPTION_HEIGHT
    sheet = Image.new("RGB", (columns * width, -(-len(tiles) // columns) * height), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    for index, (picture, caption) in enumerate(tiles):
        x, y = index % columns * width, index // columns * height
        sheet.paste(picture, (x, y))
        pen.text((x + 4, y + picture.height + 2), caption, fill="black", font=font)
    return sheet
