"""Training backgrounds: procedural clutter, wallpapers and textures, none showing a person."""

import os
from pathlib import Path

import jax
import numpy as np
import skimage.data
from PIL import Image

from experiments import data
from facepose_jax.core.sampling import to_gray
from facepose_jax.graph.training.portraits import to_bytes
from facepose_jax.synthetic.backgrounds import clutter

PIXELS = 256
# The scikit-image pictures that the test protocols do not reserve.
SKIMAGE = ("grass", "gravel", "text", "coins", "clock", "immunohistochemistry", "chelsea", "moon")


def _photos() -> list[Image.Image]:
    """Debian's mate-backgrounds and plasma-workspace-wallpapers, and scikit-image's textures."""
    share = Path(os.environ.get("FACEPOSE_WALLPAPERS", "/usr/share"))
    paths = sorted(share.glob("backgrounds/mate/nature/*.jpg"))
    paths += [share / "backgrounds/mate/abstract/Elephants.jpg"]
    for folder in sorted(share.glob("wallpapers/*/contents/images")):
        paths.append(max(folder.iterdir(), key=lambda path: path.stat().st_size))
    photos = [Image.open(path).convert("L") for path in paths]
    for photo in photos:
        photo.thumbnail((2000, 2000))
    return photos + [
        Image.fromarray(getattr(skimage.data, name)()).convert("L") for name in SKIMAGE
    ]


def _tile(photo: Image.Image, rng: np.random.Generator) -> np.ndarray:
    side = min(photo.size) * np.exp(rng.uniform(np.log(0.2), 0))
    x, y = (rng.uniform(0, length - side) for length in photo.size)
    return np.asarray(photo.resize((PIXELS, PIXELS), box=(x, y, x + side, y + side)))


@data.cached
def training_backgrounds(count: int) -> np.ndarray:
    rng, photos = np.random.default_rng(0), _photos()
    tiles = np.stack([_tile(photos[i % len(photos)], rng) for i in range(2 * count)])
    # Most of a wallpaper is empty sky, which teaches nothing.
    detail = np.array([np.abs(np.diff(tile[::2, ::2].astype(np.float32))).mean() for tile in tiles])
    tiles = tiles[np.argsort(-detail * rng.lognormal(0, 0.5, len(tiles)))[: 2 * count // 3]]
    draw = jax.jit(lambda key: to_bytes(to_gray(clutter(key, (PIXELS, PIXELS), things=90))))
    drawn = [draw(key) for key in jax.random.split(jax.random.key(0), count - len(tiles))]
    return np.concatenate([tiles, np.stack(drawn)])
