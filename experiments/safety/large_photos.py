"""The time and memory for photos of 50 megapixels, beside decoding them."""

import tempfile
from pathlib import Path

from PIL import Image

import facepose_jax as fp
from experiments import data
from experiments.benchmark import Row
from experiments.benchmark.recognition import facepose
from experiments.speed.timing import race


def rows(split: str) -> list[Row]:
    photo = Image.open(data.london(data.people("london", split)[0])[2]).resize((8160, 6120))
    with tempfile.TemporaryDirectory() as folder:
        photo.save(path := Path(folder) / "large.jpg", quality=92)
        del photo
        ours, decoding = race(lambda: list(fp.examine([path])), lambda: Image.open(path).load())
        peak = facepose("locate", *[path] * 8).peak_bytes / 1e9
    figures = f"{ours:.0f} ms; eight in one command {peak:.2f} GB"
    return [Row("A JPEG of 50 megapixels", "<= 1.5 GB", figures, f"decoding {decoding:.0f} ms")]
