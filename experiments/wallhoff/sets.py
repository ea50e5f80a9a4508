"""Sets of frontal photos to enrol and profiles to probe with, cropped automatically."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy.spatial import ConvexHull

import facepose_jax as fp
from experiments import data
from experiments.training.mugshot_pairs import both_sides
from experiments.training.renders import FOLDS
from experiments.wallhoff.renders import mugshot_renders
from facepose_jax.core.trees import concatenate, stack, take
from facepose_jax.io.images import Photo, open_photo
from facepose_jax.io.mugshots import Pair, feret_pairs, sd18_pairs

_both_sides = jax.jit(both_sides)


class Shots(NamedTuple):
    """Each photo's mugshot, its mirror image, and its features: without weights if not found."""

    sides: np.ndarray
    faces: fp.Face

    def shown(self) -> np.ndarray:
        """The index of the side that is turned to the camera."""
        return (self.faces.angles[:, 0] < 0).astype(int)


class Set(NamedTuple):
    """One frontal photo a person, and profiles of the people in `truth`."""

    frontals: Shots
    profiles: Shots
    truth: np.ndarray

    def found(self) -> np.ndarray:
        """As (profiles, frontals): whether both faces were found."""
        return np.outer(*(shots.faces.weights.any(axis=1) for shots in self[1::-1]))

    def looking_right(self) -> np.ndarray:
        return self.profiles.sides[np.arange(len(self.truth)), self.profiles.shown()]

    def pairs(self) -> tuple[np.ndarray, ...]:
        """Frontal and profile mugshots of the same side, and their people, for training."""
        usable = self.found()[np.arange(len(self.truth)), self.truth]
        frontals = self.frontals.sides[self.truth, self.profiles.shown()]
        return frontals[usable], self.looking_right()[usable], self.truth[usable]


def _shots(photos: Iterable[Photo]) -> Shots:
    recognizer, shots = fp.default_recognizer("profile"), []
    for result in fp.examine(photos, recognizer=recognizer):
        shots.append(
            result.face
            and Shots(
                _both_sides(recognizer.graph.shape, fp.read_image(result.photo), result.location),
                result.face,
            )
        )
    blank = jax.tree.map(np.zeros_like, next(filter(None, shots)))
    return stack(shot or blank for shot in shots)


def _set(frontals: Sequence[Photo], profiles: Sequence[Photo]) -> Set:
    """Everybody has the same number of profiles, in the order of `frontals`."""
    truth = np.repeat(np.arange(len(frontals)), len(profiles) // len(frontals))
    return Set(_shots(frontals), _shots(profiles), truth)


def union(first: Set, second: Set) -> Set:
    second = second._replace(truth=second.truth + len(first.frontals.sides))
    return concatenate([first, second])


def first_people(whole: Set, count: int) -> Set:
    own = whole.truth < count
    return Set(take(whole.frontals, slice(count)), take(whole.profiles, own), whole.truth[own])


def rendered(group: str, count: int) -> Set:
    return _set(*map(list, mugshot_renders(group, count).swapaxes(0, 1)))


def _masked(paths: Sequence[Path]) -> list[Image.Image]:
    """The hull of the face's nodes and a margin, on flat gray: no ears, hair or clothes."""
    names, masked = fp.default_recognizer().graph.shape.names, []
    face = np.array(["ear" not in name for name in names])
    for result in fp.examine(paths):
        photo, at = open_photo(result.photo), result.location
        points, size = at.landmarks[face & ~at.hidden], float(at.placement.size)
        outline = list(map(tuple, points[ConvexHull(points).vertices]))
        draw = ImageDraw.Draw(mask := Image.new("L", photo.size))
        draw.polygon(outline, 255)
        draw.line(outline + outline[:2], 255, round(0.16 * size), "curve")
        mask = mask.filter(ImageFilter.GaussianBlur(0.01 * size))
        masked.append(Image.composite(photo, Image.new("L", photo.size, 190), mask))
    return masked


def london(group: str, *, masked: bool = False) -> Set:
    """P4. The people who are "fitted" give their neutral profiles too."""
    people = data.people("london", "test" if group == "test" else "train")
    if group != "test":
        people = [p for i, p in enumerate(people) if (i % FOLDS == 0) == (group == "held-out")]
    sides = (0, 4, 5, 9) if group == "fitted" else (5, 9)
    photos = ([data.london(p)[i] for p in people for i in own] for own in ((2,), sides))
    return _set(*map(_masked if masked else list, photos))


def pointing(split: str) -> Set:
    """The frontal photo of series 1, and series 2 at pan ±90° and tilt within ±15°."""
    photos = data.pointing(split, most_tilt=15)
    return _set(
        [p.path for p in photos if (p.series, p.yaw, p.pitch) == (1, 0, 0)],
        [p.path for p in photos if p.series == 2 and abs(p.yaw) == 90],
    )


def _from_pairs(pairs: Sequence[Pair]) -> Set:
    views = (_shots(pair.photos()[view] for pair in pairs) for view in (0, 1))
    return Set(*views, np.arange(len(pairs)))


def _one_each(pairs: Sequence[Pair], needed: int) -> list[Pair]:
    """One pair a person, in a seeded order."""
    each = list({pair.person: pair for pair in reversed(pairs)}.values())
    if len(each) < needed:
        raise ValueError(f"the protocol needs {needed} people with both views; found {len(each)}")
    return [each[i] for i in np.random.default_rng(0).permutation(len(each))[:needed]]


def sd18(folder: Path) -> tuple[Set, Set, Set]:
    """600 people to train on, 100 to choose the checkpoint, and 100 to test."""
    pairs = _one_each(sd18_pairs(folder), 800)
    return _from_pairs(pairs[:600]), _from_pairs(pairs[600:700]), _from_pairs(pairs[700:])


def feret(folder: Path) -> Set:
    return _from_pairs(_one_each(feret_pairs(folder), 100))
