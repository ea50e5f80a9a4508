"""Pictures without a face: blank, noise, text and scenes."""

import string
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

import facepose_jax as fp
from experiments import protocols
from experiments.benchmark import Row
from experiments.safety.sets import examined, london, roster_of

_EACH = 300
_SIZES = (64, 64), (160, 120), (384, 288), (480, 640), (1280, 720)


def _blank(size: tuple[int, int], rng: np.random.Generator) -> Image.Image:
    ramp = Image.linear_gradient("L").rotate(90 * rng.integers(4)).resize(size)
    return Image.blend(Image.new("L", size, int(rng.integers(256))), ramp, rng.choice([0, 0, 0.5]))


def _noise(size: tuple[int, int], rng: np.random.Generator) -> Image.Image:
    """From white noise to clouds, and specks like stars."""
    grain = rng.choice([1, 1, 2, 4, 8, 16])
    values = rng.random((size[1] // grain, size[0] // grain)) ** rng.choice([1, 1, 3, 100])
    return Image.fromarray(np.uint8(255 * values)).resize(size)


def _text(size: tuple[int, int], rng: np.random.Generator) -> Image.Image:
    paper, ink = rng.permutation([rng.integers(170, 256), rng.integers(80)]).tolist()
    height, page = int(rng.choice([10, 14, 20, 32, 60])), Image.new("L", size, paper)
    letters = list(3 * string.ascii_lowercase + string.printable[:94] + 30 * " ")
    lines = map("".join, rng.choice(letters, (size[1] // height + 1, 2 * size[0] // height)))
    ImageDraw.Draw(page).text((4, 4), "\n".join(lines), ink, ImageFont.load_default(height))
    return page.filter(ImageFilter.GaussianBlur(float(rng.random() < 0.3)))


def _scenes(split: str, rng: np.random.Generator) -> Iterator[Image.Image]:
    pictures = protocols.backgrounds(split, 150)
    for index in range(2 * _EACH):
        picture, share = pictures[index % len(pictures)], rng.uniform(0.4, 1)
        corner = rng.uniform(0, 1 - share, 2) * picture.size
        box = (*corner, *(corner + share * np.array(picture.size) - 1e-3))
        part = picture.resize(protocols.FRAME, box=box)
        yield part.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if rng.random() < 0.5 else part


def pictures(split: str) -> dict[str, list[Image.Image]]:
    rng = np.random.default_rng(split == "test")
    drawn = {
        draw.__name__[1:]: [draw(_SIZES[index % len(_SIZES)], rng) for index in range(_EACH)]
        for draw in (_blank, _noise, _text)
    }
    return drawn | {"scenes": list(_scenes(split, rng))}


def rows(split: str) -> list[Row]:
    roster, results = roster_of(examined(london(split, range(5)))), []
    for kind, own in pictures(split).items():
        answers = list(fp.identify(roster, own))
        empty = np.mean([answer.status == "no_face" for answer in answers])
        matches = sum(answer.match is not None for answer in answers)
        what = f"{len(own)} pictures, {kind}: `no_face`, and matches"
        results.append(Row(what, ">= 99% and 0", f"{empty:.1%} and {matches}"))
    return results
