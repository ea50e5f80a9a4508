"""Strangers against users' own parts, with thresholds that are fitted from nothing."""

from collections.abc import Iterator

import jax
import numpy as np

import facepose_jax as fp
from experiments.benchmark import Row
from experiments.safety.sets import Labelled, by_name, london, orl, pointing
from experiments.safety.strangers import outcomes

_CHOICES = 10


class RandomLinear(fp.features.Extractor):
    """A random projection of gray pixels, which makes all faces much alike."""

    matrix: jax.Array
    crop = fp.features.Crop(pixels=24, span=1.2)

    def extract(self, image: jax.Array, location: fp.Location) -> jax.Array:
        return image.ravel() @ self.matrix


class ColourPixels(fp.features.Extractor):
    """Standardised RGB pixels, in NumPy."""

    colour, traceable, crop = True, False, fp.features.Crop(pixels=24, span=1.0)

    def extract(self, image: np.ndarray, location: fp.Location) -> np.ndarray:
        return ((image - image.mean(axis=(0, 1))) / (image.std() + 1e-3)).ravel()


class Mean(fp.gallery.PersonModel):
    """Minus the squared distance from the person's mean."""

    def fit(self, views: fp.Face) -> dict[str, jax.Array]:
        weights = views.weights[..., None]
        return {"mean": (weights * views.features).sum(0) / (weights.sum(0) + 1e-6)}

    def compare(self, models: dict[str, jax.Array], probe: fp.Face) -> jax.Array:
        squares = ((models["mean"] - probe.features[None]) ** 2).sum(axis=-1)
        return -squares @ probe.weights / probe.weights.sum()


def _protocols(split: str) -> Iterator[tuple[str, int, Labelled, Labelled]]:
    """With how many people to enrol. The rest are strangers."""
    neutral, smiling = london(split, range(5)), london(split, range(5, 10))
    yield "London, five views, 25 people", 25, neutral, smiling
    yield "London, five views, 10 people", 10, neutral, smiling
    yield "London, frontal enrolled, 25 people", 25, london(split, [2]), smiling
    if split == "test":
        first, second = (pointing("train", s) + pointing("test", s) for s in (1, 2))
        yield "Pointing'04, 10 people", 10, first, second
        yield "ORL, 20 people", 20, orl(range(1, 6)), orl(range(6, 11))


def _figures(everybody: fp.Roster, count: int, probes: list[tuple[str, fp.Result]]) -> str:
    shares = []
    for seed in range(_CHOICES):
        strangers = np.random.default_rng(seed).permutation(everybody.names)[count:]
        roster = fp.remove_people(everybody, strangers)
        own = by_name([probe for probe in probes if probe[0] in roster.names])
        shares.append([outcomes(fp.calibrate(roster, photos), probes) for photos in (None, own)])
    text = "from the gallery {:.2%} and {:.1%}; from labelled photos {:.2%} and {:.1%}"
    return text.format(*np.mean(shares, axis=0).ravel())


def rows(split: str) -> list[Row]:
    matrix = jax.random.normal(jax.random.key(0), (24 * 24, 128))
    recognizers = {
        "Random linear extractor": fp.build_recognizer(extractor=RandomLinear(matrix)),
        "Colour pixels in NumPy": fp.build_recognizer(extractor=ColourPixels()),
        "Mean of the Gabor features": fp.build_recognizer(models={"mean": Mean()}),
    }
    results, protocols = [], list(_protocols(split))
    paths = sorted({path for *_, first, second in protocols for _, path in first + second})
    located = [result.location for result in fp.examine(paths)]
    for part, recognizer in recognizers.items():
        seen = fp.examine(paths, recognizer=recognizer, landmarks=located)
        result_of = dict(zip(paths, seen, strict=True))
        for title, count, *photos in protocols:
            enrolled, probes = ([(name, result_of[path]) for name, path in x] for x in photos)
            roster = fp.enroll(by_name(enrolled), recognizer=recognizer, trust=True).roster
            what = f"{part}; {title}: strangers named and right names"
            results.append(Row(what, "", _figures(roster, count, probes)))
    return results
