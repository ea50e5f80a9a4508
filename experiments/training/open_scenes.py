"""Backgrounds from everyday photos, with the people in them painted over."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from tqdm import tqdm

from experiments import data
from experiments.training import yunet
from experiments.training.backgrounds import PIXELS, training_backgrounds

# YuNet's scores from which a detection's head is masked, and from which its body is too.
_MAYBE, _LIKELY = 0.35, 0.7


@data.cached
def scene_faces() -> dict[Path, yunet.Detections]:
    paths = sorted((data.root() / "open_scenes").glob("*/*.jpg"))
    return {
        path: yunet.detect(Image.open(path), zooms=(0.5, 1.0, 1.5), least=_MAYBE)
        for path in tqdm(paths, "YuNet", mininterval=20)
    }


def without_people(path: Path, faces: yunet.Detections, filling: np.ndarray) -> Image.Image:
    """The gray photo with `filling` over each head, and over the body below it."""
    photo = Image.open(path).convert("L")
    mask = Image.new("L", photo.size)
    draw = ImageDraw.Draw(mask)
    # Rectangles, since a rounded mask would leave the outline of a head.
    for score, (x0, y0, x1, y1) in zip(faces.scores, faces.boxes.tolist(), strict=True):
        x, y, side = (x0 + x1) / 2, (y0 + y1) / 2, max(x1 - x0, y1 - y0)
        draw.rectangle((x - 0.8 * side, y - side, x + 0.8 * side, y + 0.8 * side), 255)
        if score > _LIKELY:
            draw.rectangle((x - 1.2 * side, y + 0.3 * side, x + 1.2 * side, y + 6 * side), 255)
    filled = Image.fromarray(filling).resize(photo.size)
    return Image.composite(filled, photo, mask.filter(ImageFilter.BoxBlur(2)))


def random_tile(photo: Image.Image, rng: np.random.Generator, *, smallest: float) -> np.ndarray:
    """A square of at least `smallest` of the shorter side, at times mirrored or turned."""
    side = min(photo.size) * np.exp(rng.uniform(np.log(smallest), 0))
    x, y = (rng.uniform(0, length - side) for length in photo.size)
    tile = np.asarray(photo.resize((PIXELS, PIXELS), box=(x, y, x + side, y + side)))
    return np.rot90(tile[:, :: rng.choice([-1, 1])], rng.choice([0, 0, 0, 0, 0, 1, 2, 3]))


@data.cached
def scene_backgrounds(tiles_each: int) -> np.ndarray:
    rng, fillings, tiles = np.random.default_rng(0), training_backgrounds(300), []
    for path, faces in scene_faces().items():
        photo = without_people(path, faces, rng.choice(fillings))
        tiles += [random_tile(photo, rng, smallest=0.4) for _ in range(tiles_each)]
    return np.stack(tiles)
